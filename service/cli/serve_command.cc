#include <csignal>

#include "service/cli/command.h"
#include "service/cli/session.h"
#include "service/server/server.h"

namespace opblame::cli {
namespace {

class Serve final : public Command {
 public:
  Description Describe() const override {
    return {"serve", "Run the gRPC service", "--listen 127.0.0.1:7464", false};
  }

  void Declare(Arguments& arguments) override {
    arguments.Add({"--listen", "The address; port 0 picks one (default: " + options_.listen + ")",
                   "HOST:PORT"},
                  options_.listen);
    arguments.Add(
        {"--allow-unauthenticated", "Listen beyond loopback, open to all who can reach it"},
        options_.allow_unauthenticated);
  }

  absl::StatusOr<Exit> Execute(Session& session) override {
    // Blocked before gRPC starts its threads, so that only the wait below receives them.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

    ASSIGN_OR_RETURN(store::Store * store, session.store());
    ASSIGN_OR_RETURN(const auto server, server::Server::Start(options_, *store));
    RETURN_IF_ERROR(session.out().Print({"listening on ", server->address()}));
    int received = 0;
    sigwait(&stop_signals, &received);
    return Exit::kFine;
  }

 private:
  server::ServerOptions options_;
};

}  // namespace

void AddServeCommand(Commands& commands) { commands.push_back(std::make_unique<Serve>()); }

}  // namespace opblame::cli
