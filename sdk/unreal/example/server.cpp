// A game server on the core. A player sends a ticket as a line, and digs for gold with each further one.
#include <cstdio>

#include "WorldtreeCore/Server.h"
#include "loop.h"

using worldtree::Json;
using worldtree::Result;
using worldtree::Visit;

namespace {

struct Player {
    // It is -1 once they have gone.
    int fd = -1;
    bool admitting = false;
    std::optional<Visit> visit;
    int64_t gold = 0;
};

class Game {
public:
    int Run() {
        server_->on_start = [this](const Json&) { Listen(); };
        server_->on_evict = [this](const Visit& visit, const std::string&) {
            for (const auto& player : players_) {
                if (player->visit == visit) Disconnect(*player);
            }
        };
        server_->on_drain = [this](const std::string&, int) {
            draining_ = true;
            for (const auto& player : players_) Disconnect(*player);
            Settle(nullptr);
        };
        server_->Run([this](const Result& end) {
            std::puts(end.Ok() ? "over" : end.detail.c_str());
            loop_.Stop(end.Ok() ? 0 : 1);
        });
        return loop_.Run();
    }

private:
    static void Disconnect(const Player& player) { shutdown(player.fd, SHUT_RDWR); }

    void Listen() {
        const int listener = Open(Env("WORLDTREE_BIND", "0.0.0.0"), Env("PORT_GAME"), true);
        if (listener < 0) return server_->Done("the port cannot be opened");
        loop_.WhenReadable(listener, [this, listener] {
            const auto player = std::make_shared<Player>();
            player->fd = accept(listener, nullptr, nullptr);
            if (player->fd < 0 || draining_) return void(close(player->fd));
            players_.insert(player);
            loop_.ReadLines(player->fd, [this, player](const std::string& line) { Hear(player, line); }, [this, player] {
                player->fd = -1;
                Settle(player);
            });
        });
        server_->Ready();
    }

    void Hear(const std::shared_ptr<Player>& player, const std::string& line) {
        if (player->visit) return SendAll(player->fd, "gold " + std::to_string(++player->gold) + "\n");
        if (std::exchange(player->admitting, true)) return;
        server_->Admit(line, [this, player](const Result& admitted) {
            player->admitting = false;
            if (admitted.Ok()) {
                player->visit = Visit::In(admitted.body);
                player->gold = admitted.body["data"]["gold"].AsInt();
                SendAll(player->fd, "welcome " + admitted.body["player"].AsString() + "\n");
            } else {
                Disconnect(*player);
            }
            Settle(player);
        });
    }

    // Saves a player who has gone, and ends a drain when nobody is left.
    void Settle(const std::shared_ptr<Player>& player) {
        if (player && player->fd < 0 && !player->admitting) {
            if (player->visit) server_->Leave(*player->visit, {Json::Object({{"gold", player->gold}})});
            players_.erase(player);
        }
        if (draining_ && players_.empty()) server_->Done("saved");
    }

    Loop loop_;
    std::shared_ptr<worldtree::Server> server_ = std::make_shared<worldtree::Server>(loop_.Transport(), Env("WORLDTREE_LOCAL_URL"));
    std::set<std::shared_ptr<Player>> players_;
    bool draining_ = false;
};

}  // namespace

int main() { return Game().Run(); }
