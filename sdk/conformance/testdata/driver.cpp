// The C++ core's driver. driver_test.go has the protocol.
#include "WorldtreeCore/Client.h"
#include "WorldtreeCore/Server.h"
#include "loop.h"

using namespace worldtree;
using Words = std::vector<std::string>;

namespace {

Json Parse(const std::string& text) { return JsonReader::Parse(text).value_or("the reader refused it"); }

std::string Text(const Json& value) { return value.IsString() ? value.AsString() : value.Dump(); }

Words Each(const Json& list, const char* key, Words words = {}) {
    for (const Json& item : list.Items()) words.push_back(Text(key != nullptr ? item[key] : item));
    return words;
}

struct Driver {
    Loop loop;
    int control = Open("127.0.0.1", Env("CONTROL_PORT"));
    std::shared_ptr<Server> server = std::make_shared<Server>(loop.Transport(), Env("WORLDTREE_LOCAL_URL"));
    std::shared_ptr<Client> client;
    std::map<std::string, Visit> visits;

    void Say(std::string line, const Words& words) const {
        for (const std::string& word : words) line.append("\t").append(word);
        SendAll(control, line + "\n");
    }

    Words WordsOf(const std::string& name, const Json& b) {
        if (name == "list") return Each(b, "code");
        if (name == "join" || name == "quick_play") return {Text(b["ticket"]), Text(b["channel"]), Text(b["connection"]["ports"]["game"])};
        if (!b["members"].IsNull()) return Each(b["members"], nullptr, {Text(b["code"])});
        if (name == "characters") return Each(b, "name");
        if (name == "create_character") return {Text(b["id"])};
        if (name == "rename_character") return {Text(b["name"])};
        if (name == "load") return {Text(b["revision"]), b["data"].Dump()};
        if (name == "save" || name == "save_bytes") return {Text(b["revision"])};
        if (name == "commit") return Each(b["revisions"], nullptr);
        if (name == "travel") return Each(b["tickets"], nullptr);
        if (name != "admit") return {};
        visits[Text(b["player"])] = Visit::In(b);
        return {Text(b["player"]), Text(b["character"]), b["data"].Dump()};
    }

    void Run(const std::string& id, const std::string& name, const Words& a) {
        const Callback then = [this, id, name](const Result& r) {
            if (r.Ok() || (name == "get_party" && r.code == "not_found")) return Say(id + "\tok", WordsOf(name, r.body));
            Say(id, {r.code});
        };
        if (name == "guest") return client->SignInAsGuest(then);
        if (name == "list") return client->Proxies(Json::Object({{"q", a[0]}}), 1000, then);
        if (name == "join") return client->Join(a[0], Parse(a[1]), then);
        if (name == "quick_play") return client->QuickPlay(Json::Object({{"profile", a[0]}}), then);
        if (name == "create_party") return client->CreateParty(then);
        if (name == "get_party") return client->GetParty(then);
        if (name == "join_party") return client->JoinParty(a[0], then);
        if (name == "leave_party") return client->LeaveParty(then);
        if (name == "kick") return client->KickFromParty(a[0], then);
        if (name == "characters") return client->Characters(a[0], then);
        if (name == "create_character") return client->CreateCharacter(a[0], a[1], then);
        if (name == "rename_character") return client->RenameCharacter(a[0], a[1], then);
        if (name == "delete_character") return client->DeleteCharacter(a[0], then);
        if (name == "admit") return server->Admit(a[0], then);
        if (name == "save_player") return server->SavePlayer(visits[a[0]], {Parse(a[1])}, then);
        if (name == "leave") return server->Leave(visits[a[0]], {Parse(a[1]), {}, Parse(a[1])}, false, then);
        if (name == "load") return server->Load("world", a[0], then);
        if (name == "save") return server->Save("world", a[0], Parse(a[1]).AsInt(), Parse(a[2]), then);
        if (name == "subscribe") return server->Subscribe("realm", a[0], then);
        if (name == "unsubscribe") return server->Unsubscribe("realm", a[0], then);
        if (name == "publish") return server->Publish("realm", a[0], Parse(a[1]), then);
        if (name == "travel") return server->Travel({visits[a[0]]}, Json::Object({{"proxy", a[1]}}), then);
        if (name == "joinable") return server->SetJoinable(a[0] == "true", then);
        if (name == "done") return server->Done("", then);
        if (name == "commit") {
            const Json data = Parse(a[3]);
            return server->Commit({Server::PlayerPart(visits[a[0]], {data}), Server::SharedPart("world", a[1], Parse(a[2]).AsInt(), data)}, then);
        }
        if (name == "save_bytes") {
            std::string bytes;
            for (size_t i = 0; i < a[2].size(); i += 2) bytes += static_cast<char>(std::strtol(a[2].substr(i, 2).c_str(), nullptr, 16));
            return server->SaveBytes("world", a[0], Parse(a[1]).AsInt(), bytes, then);
        }
        if (name == "load_bytes") {
            return server->LoadBytes("world", a[0], [this, id](const Result& r, const std::string& bytes) {
                std::string hex;
                for (const char c : bytes) hex += {"0123456789abcdef"[(c >> 4) & 15], "0123456789abcdef"[c & 15]};
                Say(id, {r.Ok() ? "ok" : r.code, Text(r.body["revision"]), hex});
            });
        }
        if (name == "cancel") client->CancelJoin();
        if (name == "sign_in") {
            client = std::make_shared<Client>(loop.Transport(), a[0]);
            client->token = a[1];
            client->on_progress = [this](const Progress& now) { Say("-", {"queued", std::to_string(now.position), now.reason}); };
        }
        then({});
    }

    void Hear(const Json& m) const {
        const std::string type = Text(m["type"]);
        if (type == "changed") Say("-", {type, Text(m["key"]), Text(m["revision"])});
        if (type == "message") Say("-", {type, Text(m["topic"]), m["data"].Dump()});
        if (type == "announce") Say("-", {type, Text(m["message"])});
        if (type == "settings") Say("-", {type, Text(m["settings"])});
        if (type == "command") Say("-", {type, Text(m["line"])});
        if (type == "resync") Say("-", {"relinked"});
    }
};

}  // namespace

int main() {
    Driver d;
    d.server->on_start = [&](const Json& start) {
        d.Say("-", {"start", Text(start["zone"])});
        d.server->Ready();
    };
    d.server->on_evict = [&](const Visit& visit, const std::string& reason) { d.Say("-", {"evicted", visit.player, reason}); };
    d.server->on_drain = [&](const std::string&, int) { d.Say("-", {"drain"}); };
    d.server->on_message = [&](const Json& message) { d.Hear(message); };
    d.server->Run([&](const Result&) {
        d.Say("-", {"over"});
        d.loop.Stop(0);
    });
    d.loop.ReadLines(d.control, [&](const std::string& line) {
        Words words;
        std::istringstream in(line + "\t");
        for (std::string word; std::getline(in, word, '\t');) words.push_back(word);
        d.Run(words[0], words[1], Words(words.begin() + 2, words.end()));
    }, [&] { d.loop.Stop(1); });
    return d.loop.Run();
}
