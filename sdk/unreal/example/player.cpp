// A player who lists the worlds, joins the one that is named, and digs once.
#include <cstdio>

#include "WorldtreeCore/Client.h"
#include "loop.h"

using worldtree::Json;
using worldtree::Result;

int main(int argc, char** argv) {
    Loop loop;
    const auto client = std::make_shared<worldtree::Client>(loop.Transport(), Env("WORLDTREE_URL", "http://127.0.0.1:7400"));
    client->token = Env("WORLDTREE_TOKEN");
    client->on_progress = [](const worldtree::Progress& now) { std::printf("waiting: %s, place %d\n", now.reason.c_str(), now.position); };
    const auto failed = [&](const Result& result) {
        if (result.Ok()) return false;
        std::puts(result.detail.c_str());
        loop.Stop(1);
        return true;
    };

    const auto play = [&](const Result& seat) {
        if (failed(seat)) return;
        const Json& at = seat.body["connection"];
        const int game = Open(at["host"].AsString(), at["ports"]["game"].Dump());
        if (game < 0) return loop.Stop(1);
        SendAll(game, seat.body["ticket"].AsString() + "\n");
        loop.ReadLines(game, [&, game](const std::string& line) {
            std::puts(line.c_str());
            if (line.rfind("gold", 0) == 0) return loop.Stop(0);
            SendAll(game, "dig\n");
        }, [&] { loop.Stop(1); });
    };
    const auto choose = [&](const Result& worlds) {
        if (failed(worlds)) return;
        for (const Json& world : worlds.body.Items()) {
            std::puts((world["code"].AsString() + ": " + world["name"].AsString() + ", " + world["state"].AsString()).c_str());
        }
        if (argc < 2) return loop.Stop(0);
        client->Join(argv[1], {}, play);
    };
    const auto list = [&](const Result& guest) {
        if (!failed(guest)) client->Proxies({}, 50, choose);
    };
    client->token.empty() ? client->SignInAsGuest(list) : list({});
    return loop.Run();
}
