#include "service/server/metrics.h"

#include <optional>
#include <stdexcept>

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

namespace opblame::server {
namespace {

class PrometheusMetrics final : public Metrics {
 public:
  absl::StatusOr<Address> Expose(Address address) override {
    try {
      exposer_.emplace(address.ToString());
    } catch (const std::runtime_error&) {
      return CannotListenOn(address);
    }
    exposer_->RegisterCollectable(registry_);
    address.port = exposer_->GetListeningPorts().front();
    return address;
  }

  void CountCall(const std::string& method, absl::StatusCode code, double seconds,
                 uint64_t upload_bytes) override {
    if (!exposer_) return;
    static const prometheus::Histogram::BucketBoundaries kSeconds = {
        0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 60, 300};
    calls_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
    durations_.Add({{"method", method}}, kSeconds).Observe(seconds);
    upload_bytes_.Increment(static_cast<double>(upload_bytes));
  }

  void CountExpiredRuns(int64_t count) override { expired_.Increment(static_cast<double>(count)); }
  void AddImportsUnderWay(int change) override { imports_.Increment(change); }
  void SetState(bool is_store_up, uint64_t memory_bytes) override {
    store_up_.Set(is_store_up ? 1 : 0);
    memory_.Set(static_cast<double>(memory_bytes));
  }

 private:
  template <typename Metric>
  prometheus::Family<Metric>& Declare(prometheus::detail::Builder<Metric> builder,
                                      const std::string& name, const std::string& help) {
    return builder.Name("opblame_" + name).Help(help).Register(*registry_);
  }
  prometheus::Counter& Counter(const std::string& name, const std::string& help) {
    return Declare(prometheus::BuildCounter(), name, help).Add({});
  }
  prometheus::Gauge& Gauge(const std::string& name, const std::string& help) {
    return Declare(prometheus::BuildGauge(), name, help).Add({});
  }

  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& calls_ =
      Declare(prometheus::BuildCounter(), "calls_total", "Calls that have ended");
  prometheus::Family<prometheus::Histogram>& durations_ =
      Declare(prometheus::BuildHistogram(), "call_duration_seconds", "How long calls took");
  prometheus::Counter& upload_bytes_ = Counter("upload_bytes_total", "Bytes of files received");
  prometheus::Counter& expired_ = Counter("expired_runs_total", "Runs deleted for their age");
  prometheus::Gauge& imports_ = Gauge("imports_in_progress", "Calls under way that have an upload");
  prometheus::Gauge& store_up_ = Gauge("store_up", "Whether the database answers");
  prometheus::Gauge& memory_ = Gauge("memory_bytes", "The memory that --max-memory limits");
  std::optional<prometheus::Exposer> exposer_;
};

}  // namespace

std::unique_ptr<Metrics> Metrics::Make() { return std::make_unique<PrometheusMetrics>(); }

}  // namespace opblame::server
