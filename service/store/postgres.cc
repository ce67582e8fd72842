#include "service/store/postgres.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <forward_list>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "parser/io/text.h"
#include "service/status_macros.h"
#include "service/store/libpq.h"
#include "service/store/location.h"

namespace opblame::store::postgres {
namespace {

using sql::Value;

constexpr int kCheckIntervalMs = 50;

// A server that is silent for so long must show that it lives, by answering a new connection.
constexpr std::chrono::seconds kPingAfter(2);
// For one whose session alone hangs. It is longer than any wait for locks.
constexpr std::chrono::minutes kMaxSilence(5);

// PostgreSQL's text cannot hold a zero byte. So bytes 0 and 1 are kept as this, and then 1 or 2.
constexpr char kEscape = '\1';

void AppendText(const Value& value, bool is_for_copy, std::string& out) {
  if (const auto* number = std::get_if<int64_t>(&value.content)) {
    out += fmt::format_int(*number).c_str();
  } else if (const auto* real = std::get_if<double>(&value.content)) {
    out += fmt::to_string(*real);
  } else if (const auto* text = std::get_if<std::string_view>(&value.content)) {
    for (const char byte : *text) {
      if (byte == '\0' || byte == kEscape) {
        out += {kEscape, static_cast<char>(byte + 1)};
      } else if (is_for_copy && (byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r')) {
        out += fmt::format("\\{:03o}", static_cast<int>(byte));
      } else {
        out += byte;
      }
    }
  } else if (is_for_copy) {
    out += "\\N";
  }
}

class ResultRow final : public sql::Row {
 public:
  ResultRow(const Libpq& pq, const PGresult* result) : pq_(pq), result_(result) {}

 private:
  int64_t IntAt(int column) override {
    return parser::ParseNumber<int64_t>(RawAt(column)).value_or(0);
  }
  std::string_view TextAt(int column) override {
    const std::string_view raw = RawAt(column);
    if (raw.find(kEscape) == std::string_view::npos) return raw;
    std::string& text = unescaped_.emplace_front();
    for (size_t i = 0; i < raw.size(); ++i)
      text += raw[i] == kEscape && i + 1 < raw.size() ? static_cast<char>(raw[++i] - 1) : raw[i];
    return text;
  }
  bool IsNullAt(int column) const override { return pq_.getisnull(result_, 0, column) != 0; }

  std::string_view RawAt(int column) const {
    return {pq_.getvalue(result_, 0, column),
            static_cast<size_t>(pq_.getlength(result_, 0, column))};
  }

  const Libpq& pq_;
  const PGresult* result_;
  std::forward_list<std::string> unescaped_;
};

// By the first characters of the SQLSTATE. An error without one is libpq's own: a lost connection.
absl::StatusCode CodeOf(std::string_view state) {
  using enum absl::StatusCode;
  constexpr std::array<std::pair<std::string_view, absl::StatusCode>, 14> kCodes = {{
      {"08", kUnavailable},
      {"22", kInvalidArgument},
      {"25006", kUnavailable},  // A standby, as after a failover.
      {"25P03", kUnavailable},
      {"3F", kFailedPrecondition},
      {"40", kUnavailable},
      {"42501", kFailedPrecondition},
      {"42P07", kFailedPrecondition},
      {"53300", kUnavailable},
      {"53", kResourceExhausted},
      {"54", kResourceExhausted},
      {"55P03", kUnavailable},
      {"57", kUnavailable},
      {"58", kUnavailable},
  }};
  for (const auto& [start, code] : kCodes) {
    if (state.starts_with(start)) return code;
  }
  return state.empty() ? kUnavailable : kInternal;
}

// Calls PQconnectdbParams or PQpingParams. With `same_as`, no other host of the address is tried.
template <typename Function>
auto Dial(const Libpq& pq, Function function, const std::string& address,
          const PGconn* same_as = nullptr) {
  // The address overrides what comes before it. These notice a lost server within half a minute.
  const std::array<std::pair<const char*, const char*>, 11> options = {{
      {"connect_timeout", std::getenv("PGCONNECT_TIMEOUT") != nullptr ? "" : "5"},
      {"keepalives_idle", "10"},
      {"keepalives_interval", "5"},
      {"tcp_user_timeout", "30000"},
      {"fallback_application_name", "opblame"},
      {"dbname", address.c_str()},
      {"client_encoding", "UTF8"},
      {"host", pq.host(same_as)},
      {"hostaddr", pq.hostaddr(same_as)},
      {"port", pq.port(same_as)},
      {nullptr, nullptr},
  }};
  std::array<const char*, options.size()> keys{};
  std::array<const char*, options.size()> values{};
  for (size_t i = 0; i < options.size(); ++i) std::tie(keys[i], values[i]) = options[i];
  return function(keys.data(), values.data(), 1);
}

// It blocks within libpq only to connect, which has a timeout, so a frozen server hangs no call.
class Connection final : public sql::Connection {
 public:
  Connection(const Libpq& pq, const std::string& address)
      : pq_(pq), address_(address), connection_(Dial(pq, pq.connectdbParams, address), pq.finish) {
    const char* database = pq_.db(get());
    name_ = fmt::format("PostgreSQL database `{}`", database != nullptr ? database : "");
  }

  absl::Status Start() {
    if (pq_.status(get()) != CONNECTION_OK || pq_.setnonblocking(get(), 1) != 0) return Lost();
    pq_.setNoticeProcessor(get(), [](void*, const char*) {}, nullptr);
    // Otherwise a query that we abandon waits on for its lock. Older servers lack the setting,
    // and those on Windows refuse it.
    return Script(
        "DO $$ BEGIN PERFORM set_config('client_connection_check_interval', '1s', false); "
        "EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN NULL; END $$");
  }

  absl::Status Script(const std::string& sql) override {
    RETURN_IF_ERROR(AskToGoOn());
    return pq_.sendQuery(get(), sql.c_str()) != 0 ? Receive({}) : Lost();
  }

  absl::Status Insert(std::string_view table, size_t column_count,
                      std::span<const Value> values) override {
    std::string text;
    for (size_t i = 0; i < values.size(); ++i) {
      AppendText(values[i], true, text);
      text += (i + 1) % column_count == 0 ? '\n' : '\t';
    }
    if (text.size() > INT32_MAX) return absl::ResourceExhaustedError("the names are too long");
    RETURN_IF_ERROR(Script(fmt::format("COPY {} FROM STDIN", table)));
    if (pq_.putCopyData(get(), text.data(), static_cast<int>(text.size())) != 1 ||
        pq_.putCopyEnd(get(), nullptr) != 1) {
      return Lost();
    }
    return Receive({});
  }

  bool RollBack() override {
    const PGTransactionStatusType state = pq_.transactionStatus(get());
    return !is_broken_ &&
           (state == PQTRANS_IDLE || (state == PQTRANS_INTRANS && Script("ROLLBACK").ok()));
  }

  bool IsCurrent() override {
    // A server that closed the connection has left its reason, and then the end of the stream.
    pq_.consumeInput(get());
    pq_.consumeInput(get());
    return !is_frozen_ && pq_.status(get()) == CONNECTION_OK;
  }

  const std::string& name() const override { return name_; }

 private:
  PGconn* get() const { return connection_.get(); }

  absl::Status Execute(std::string_view sql, std::span<const Value> parameters,
                       const Visit& visit) override {
    RETURN_IF_ERROR(AskToGoOn());
    std::vector<std::string> texts(parameters.size());
    std::vector<const char*> pointers(parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      AppendText(parameters[i], false, texts[i]);
      if (!std::holds_alternative<std::monostate>(parameters[i].content))
        pointers[i] = texts[i].c_str();
    }
    if (pq_.sendQueryParams(get(), std::string(sql).c_str(), static_cast<int>(pointers.size()),
                            nullptr, pointers.data(), nullptr, nullptr, 0) == 0) {
      return Lost();
    }
    pq_.setSingleRowMode(get());
    return Receive(visit);
  }

  // Takes all results of what was sent, or those up to a request for rows to copy.
  absl::Status Receive(const Visit& visit) {
    absl::Status status;
    while (true) {
      if (absl::Status waited = AwaitResult(); !waited.ok()) {
        status.Update(waited);
        return status;
      }
      const std::unique_ptr<PGresult, decltype(pq_.clear)> result(pq_.getResult(get()), pq_.clear);
      if (result == nullptr) return status;
      const ExecStatusType type = pq_.resultStatus(result.get());
      if (type == PGRES_COPY_IN) return status;
      if (type == PGRES_FATAL_ERROR || type == PGRES_BAD_RESPONSE) status.Update(ErrorIn(*result));
      if (type != PGRES_SINGLE_TUPLE || !visit) continue;
      ResultRow row(pq_, result.get());
      visit(row);
    }
  }

  absl::Status AwaitResult() {
    using Clock = std::chrono::steady_clock;
    std::optional<Clock::time_point> last_heard;  // Most rows are here already, and need no clock.
    Clock::time_point next_ping;
    while (true) {
      const int has_more_to_send = pq_.flush(get());
      if (has_more_to_send < 0) return Lost();
      if (has_more_to_send == 0 && pq_.isBusy(get()) == 0) return absl::OkStatus();
      pollfd socket = {pq_.socket(get()), POLLIN, 0};
      if (has_more_to_send != 0) socket.events |= POLLOUT;
      if (poll(&socket, 1, kCheckIntervalMs) > 0 || !last_heard) {
        last_heard = Clock::now();
        next_ping = *last_heard + kPingAfter;
      } else if (Clock::now() >= next_ping) {
        is_frozen_ = Clock::now() - *last_heard > kMaxSilence ||
                     (Dial(pq_, pq_.pingParams, address_, get()) == PQPING_NO_RESPONSE &&
                      poll(&socket, 1, 0) == 0);
        if (is_frozen_) return Failure(absl::StatusCode::kUnavailable, "it does not answer");
        next_ping = Clock::now() + kPingAfter;
      }
      // Whatever it says, since TLS may hold bytes that it cannot see.
      if (pq_.consumeInput(get()) == 0) return Lost();
      RETURN_IF_ERROR(AskToGoOn());
    }
  }

  absl::Status ErrorIn(const PGresult& result) {
    const char* state = pq_.resultErrorField(&result, PG_DIAG_SQLSTATE);
    const char* message = pq_.resultErrorField(&result, PG_DIAG_MESSAGE_PRIMARY);
    return Failure(CodeOf(state != nullptr ? state : ""),
                   message != nullptr ? message : pq_.resultErrorMessage(&result));
  }

  absl::Status Lost() { return Failure(absl::StatusCode::kUnavailable, pq_.errorMessage(get())); }

  absl::Status Failure(absl::StatusCode code, std::string message) {
    is_broken_ = true;  // A new connection may find a better server.
    std::ranges::replace_if(message, absl::ascii_isspace, ' ');
    absl::RemoveExtraAsciiWhitespace(&message);
    return {code, parser::ToValidUtf8(fmt::format("{}: {}", name_, message))};
  }

  const Libpq& pq_;
  const std::string address_;
  const std::unique_ptr<PGconn, decltype(pq_.finish)> connection_;
  std::string name_;
  bool is_broken_ = false;
  bool is_frozen_ = false;
};

// With a bare /, ? or @ in it, libpq would take part of a password for the host, and quote that.
bool HasStrayAtSign(std::string_view address) {
  if (!address.starts_with("postgres")) return false;
  address.remove_prefix(std::min(address.find("://") + 3, address.size()));
  const size_t host_end = std::min(address.find_first_of("/?"), address.size());
  const size_t slash = address.find('/');
  const size_t query = slash == std::string_view::npos ? slash : address.find('?', slash);
  return std::ranges::count(address.substr(0, host_end), '@') > 1 ||
         address.find('@', host_end) < query;
}

// A mistyped separator leaves the password within another value, which errors would quote.
bool HasStrayPassword(const PQconninfoOption* option) {
  for (; option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (!key.ends_with("password") && HasAddressPart(value)) return true;
    if (key == "port" && value.find_first_not_of("0123456789, ") != std::string_view::npos)
      return true;
  }
  return false;
}

}  // namespace

absl::Status CheckAddress(const std::string& address) {
  ASSIGN_OR_RETURN(const Libpq* pq, Libpq::Load());
  const std::unique_ptr<PQconninfoOption, decltype(pq->conninfoFree)> options(
      pq->conninfoParse(address.c_str(), nullptr), pq->conninfoFree);
  if (options != nullptr && !HasStrayAtSign(address) && !HasStrayPassword(options.get()))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "--db is not postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, with options that "
      "libpq knows; write a @, /, ? or % within a part as %40, %2F, %3F or %25");
}

absl::StatusOr<std::unique_ptr<sql::Connection>> Connect(const std::string& address) {
  ASSIGN_OR_RETURN(const Libpq* pq, Libpq::Load());
  auto connection = std::make_unique<Connection>(*pq, address);
  RETURN_IF_ERROR(connection->Start());
  return connection;
}

}  // namespace opblame::store::postgres
