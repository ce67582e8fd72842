#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include <absl/time/clock.h>
#include <fmt/core.h>

#include "parser/io/text.h"
#include "service/cli/command.h"
#include "service/cli/session.h"
#include "service/cli/settings.h"
#include "service/server/log.h"
#include "service/server/memory.h"
#include "service/server/server.h"

namespace opblame::cli {
namespace {

// Returns the signals that stop the server. They are blocked before gRPC starts its threads, so
// that only a wait for them receives them.
sigset_t PrepareProcess() {
  // A closed log or a file at its size limit is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  return stop_signals;
}

// gRPC cannot cancel a write to a client that does not read, and nothing can cancel a sort. The
// store loses nothing by this, as by a kill.
void ExitAfter(absl::Duration time) {
  std::thread([time] {
    absl::SleepFor(time);
    server::Log(server::Level::kWarning, "calls_abandoned");
    std::_Exit(0);
  }).detach();
}

class Serve final : public Command {
 public:
  Description Describe() const override {
    return {"serve", "Run the gRPC service", "--listen 127.0.0.1:7464", false};
  }

  void Declare(Arguments& arguments) override {
    const auto add = [&](Arguments::Spec spec, std::string& value) {
      const std::string variable = VariableFor(spec.name);
      spec.help +=
          fmt::format(" (default: ${}{}{})", variable, value.empty() ? "" : ", or ", value);
      if (const std::string given = Variable(variable); !given.empty()) value = given;
      arguments.Add(spec, value);
    };
    add({"--listen", "The address; port 0 picks one", "HOST:PORT"}, options_.listen);
    add({"--tokens", "Admit only these: lines of `read TOKEN` or `write TOKEN`", "FILE"},
        options_.tokens_file);
    add({"--tls-cert", "Speak TLS, with this certificate", "FILE"}, options_.tls.certificate);
    add({"--tls-key", "The certificate's key", "FILE"}, options_.tls.key);
    add({"--tls-client-ca", "Admit only clients with a certificate from this authority", "FILE"},
        options_.tls.authority);
    arguments.Add({"--allow-unauthenticated", "Without tokens, admit all who can reach it"},
                  options_.allow_unauthenticated);
    arguments.Add({"--allow-plaintext", "Take tokens beyond loopback without TLS"},
                  options_.allow_plaintext);
    add({"--health-listen", "Also answer health checks here, without TLS", "HOST:PORT"},
        options_.health_listen);
    add({"--metrics-listen", "Serve Prometheus metrics here", "HOST:PORT"},
        options_.metrics_listen);
    add({"--max-upload", "The largest upload, also once unpacked", "SIZE"}, max_upload_);
    add({"--max-message", "The largest message from a client", "SIZE"}, max_message_);
    add({"--max-imports", "The most calls with an upload at once", "N"}, max_imports_);
    add({"--max-memory", "Stop long calls past this, if not past 3/4 of what there is", "SIZE"},
        max_memory_);
    add({"--max-idle", "End a call whose client sends or takes no message for so long", "TIME"},
        max_idle_);
    add({"--keep-for", "Delete runs so long after their last import, as in 30d", "TIME"},
        keep_for_);
    add({"--drain", "How long calls may go on after SIGTERM", "TIME"}, drain_);
    add({"--log-level", "debug, which has every call, info, warning or error", "LEVEL"},
        log_level_);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    RETURN_IF_ERROR(ReadSettings());
    const sigset_t stop_signals = PrepareProcess();
    ASSIGN_OR_RETURN(const auto store,
                     store::OpenStore(session.options().db, options_.limits.memory_bytes / 4));
    ASSIGN_OR_RETURN(const auto server, server::Server::Start(options_, *store));
    const auto& [api, health, metrics] = server->addresses();
    std::string lines = fmt::format("listening on {}\n", api);
    if (!health.empty()) lines += fmt::format("health checks on {}\n", health);
    if (!metrics.empty()) lines += fmt::format("metrics on http://{}/metrics\n", metrics);
    RETURN_IF_ERROR(session.out().Write(lines));
    int received = 0;
    sigwait(&stop_signals, &received);
    ExitAfter(options_.drain_time + absl::Milliseconds(250));  // For cancelled calls to end.
    return Exit::kFine;
  }

 private:
  absl::Status ReadSettings() {
    ASSIGN_OR_RETURN(const bool is_open, SwitchFromEnvironment("--allow-unauthenticated"));
    options_.allow_unauthenticated |= is_open;
    ASSIGN_OR_RETURN(const bool is_plain, SwitchFromEnvironment("--allow-plaintext"));
    options_.allow_plaintext |= is_plain;
    server::Limits& limits = options_.limits;
    ASSIGN_OR_RETURN(limits.upload_bytes, ParseSize("--max-upload", max_upload_));
    ASSIGN_OR_RETURN(limits.message_bytes, ParseSize("--max-message", max_message_));
    ASSIGN_OR_RETURN(limits.memory_bytes, max_memory_.empty()
                                              ? server::MemoryAvailable() / 4 * 3
                                              : ParseSize("--max-memory", max_memory_));
    limits.import_count = parser::ParseNumber<int>(max_imports_).value_or(0);
    if (limits.import_count < 1)
      return absl::InvalidArgumentError("--max-imports takes a number from 1 up");
    ASSIGN_OR_RETURN(limits.idle_time, ParseDuration("--max-idle", max_idle_));
    if (limits.idle_time < absl::Seconds(1))
      return absl::InvalidArgumentError("--max-idle is at least 1s");
    ASSIGN_OR_RETURN(options_.drain_time, ParseDuration("--drain", drain_));
    if (!keep_for_.empty()) {
      ASSIGN_OR_RETURN(options_.keep_for, ParseDuration("--keep-for", keep_for_));
      if (options_.keep_for < absl::Seconds(1))
        return absl::InvalidArgumentError("--keep-for is at least 1s; without it, runs are kept");
    }
    const auto* level = std::ranges::find(server::kLevelNames, log_level_);
    if (level == server::kLevelNames.end())
      return absl::InvalidArgumentError("--log-level takes debug, info, warning or error");
    server::StartLog(static_cast<server::Level>(level - server::kLevelNames.begin()));
    return absl::OkStatus();
  }

  server::ServerOptions options_;
  std::string max_upload_ = "256GiB";
  std::string max_message_ = "64MiB";
  std::string max_imports_ = "256";
  std::string max_memory_;
  std::string max_idle_ = "1m";
  std::string keep_for_;
  std::string drain_ = "20s";
  std::string log_level_ = "info";
};

}  // namespace

void AddServeCommand(Commands& commands) { commands.push_back(std::make_unique<Serve>()); }

}  // namespace opblame::cli
