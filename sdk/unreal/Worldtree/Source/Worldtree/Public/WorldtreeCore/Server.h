#pragma once

#include <list>
#include <memory>
#include <set>

#include "Retry.h"

namespace worldtree {

// One player's stay in this instance, from admission to leave.
struct Visit {
    // Whom the ticket was for. Trust this, never what the client says.
    std::string player;
    int64_t number = 0;

    // Reads an admission, or an eviction.
    static Visit In(const Json& message) { return {message["player"].AsString(), message["visit"].AsInt()}; }
    bool operator==(const Visit& other) const { return number == other.number && player == other.player; }
    bool operator<(const Visit& other) const { return number != other.number ? number < other.number : player < other.player; }
};

// What is kept of a player. The old value stays for whichever is null.
struct PlayerSave {
    Json data = {}, position = {}, summary = {};
};

// The game server's half, on the wrapper's local API. Make it with std::make_shared, set the handlers, and call Run.
// Calls wait for the manager through outages. A result's body is the link's reply.
class Server : public std::enable_shared_from_this<Server> {
public:
    // The URL is the value of WORLDTREE_LOCAL_URL.
    Server(Transport transport, std::string url) : transport_(std::move(transport)), url_(std::move(url)) {}

    // Says which instance this is. Load the map, listen, and call Ready.
    std::function<void(const Json& start)> on_start;
    // Disconnect the player and call Leave, at once. It is called once for a visit, after its admission's callback.
    std::function<void(const Visit&, const std::string& reason)> on_evict;
    // Warn the players, save, and call Done. Set no timer of your own.
    std::function<void(const std::string& reason, int seconds)> on_drain;
    // Gets every other message, with its type: changed, message, announce, settings, command, resync and later ones.
    std::function<void(const Json& message)> on_message;

    // Calls the handlers until the instance is over or the wrapper has gone. The game should then exit.
    // The wrapper knows by this asking that the game's thread has not hung.
    void Run(const Callback& then) {
        if (!url_.empty()) return Poll(0, 0, 0, then);
        Tell(then, Result::Failure("invalid", "WORLDTREE_LOCAL_URL is not set; "
            "name this program in a build that has wrap: {api: true}, and join a world"));
    }

    // No ticket is issued before it.
    void Ready(const Callback& then = {}) { Call("ready", Json::Object(), then); }
    // With false, no new players are sent here. Held seats are still honoured.
    void SetJoinable(bool joinable, const Callback& then = {}) {
        Call("heartbeat", Json::Object({{"joinable", joinable}}), then);
    }

    // Spends a ticket. The body has the player's data and position, and Visit::In reads who they are.
    // Every visit needs a Leave, even if its player has gone by now.
    void Admit(const std::string& ticket, const Callback& then) {
        admissions_++;
        Call("admit", Json::Object({{"ticket", ticket}}), [this, then](const Result& result) {
            admissions_--;
            if (result.Ok()) unevicted_.insert(Visit::In(result.body));
            Tell(then, result);
            for (const Json& evict : std::exchange(early_evictions_, {})) Evict(evict);
        });
    }

    // A visit's saves and its leave take effect in the order of the calls.
    void SavePlayer(const Visit& visit, const PlayerSave& save, const Callback& then = {}) {
        Write(Post("save", PlayerPart(visit, save)), {visit}, then);
    }

    // Saves, and frees the seat or with reconnect holds it. After any refusal but "stale_visit" the visit is still open.
    void Leave(const Visit& visit, const PlayerSave& save, bool reconnect = false, const Callback& then = {}) {
        Json leave = Values(visit, save);
        leave.Set("player", visit.player).Set("reconnect", reconnect);
        Write(Post("leave", leave), {visit}, [this, visit, then](const Result& result) {
            if (result.Ok() || result.code == "stale_visit") unevicted_.erase(visit);
            Tell(then, result);
        });
    }

    // The scope is "world" or "zone". The body has data and a revision, which is 0 if there is no save.
    void Load(const std::string& scope, const std::string& key, const Callback& then) {
        Call("load", Json::Object({{"scope", scope}, {"key", key}}), then);
    }

    // Replaces a revision. The body has the new one. On "conflict" load, merge and save again.
    void Save(const std::string& scope, const std::string& key, int64_t revision, const Json& data, const Callback& then) {
        Write(Post("save", SharedPart(scope, key, revision, data)), {}, then);
    }

    // Load for a binary save.
    void LoadBytes(const std::string& scope, const std::string& key,
                   const std::function<void(const Result&, const std::string& bytes)>& then) {
        transport_(Prepare("GET", SavePath(scope, key)), [then](const Response& response) {
            Result result = response.status == 200 ? Result() : Result::Of(response, Who);
            if (result.code == "not_found") result = Result();
            result.body = Json::Object({{"revision", response.revision}});
            if (response.status == 200) return then(result, response.body);
            then(result, "");
        });
    }

    // Save for a binary save.
    void SaveBytes(const std::string& scope, const std::string& key, int64_t revision, std::string bytes, const Callback& then) {
        Request request = Prepare("PUT", SavePath(scope, key) + "?revision=" + std::to_string(revision));
        request.headers["Content-Type"] = "application/octet-stream";
        request.body = std::move(bytes);
        Write(std::move(request), {}, then);
    }

    // These two make the parts of a Commit: what SavePlayer and Save would write.
    static Json PlayerPart(const Visit& visit, const PlayerSave& save) {
        return Values(visit, save).Set("scope", "player").Set("key", visit.player);
    }
    static Json SharedPart(const std::string& scope, const std::string& key, int64_t revision, const Json& data) {
        return Json::Object({{"scope", scope}, {"key", key}, {"revision", revision}, {"data", data}});
    }

    // Writes all of some saves or none. The body has their revisions. Change the game's own state only when it has
    // succeeded, and build no other save of these players meanwhile.
    void Commit(const std::vector<Json>& parts, const Callback& then) {
        std::vector<Visit> visits;
        for (const Json& part : parts) {
            if (!part["visit"].IsNull()) visits.push_back({part["key"].AsString(), part["visit"].AsInt()});
        }
        Write(Post("commit", Json::Object({{"saves", parts}})), std::move(visits), then);
    }

    // The scope is "world" or "realm". What others publish goes to on_message.
    void Subscribe(const std::string& scope, const std::string& topic, const Callback& then = {}) {
        Call("subscribe", Json::Object({{"scope", scope}, {"topic", topic}}), then);
    }
    void Unsubscribe(const std::string& scope, const std::string& topic, const Callback& then = {}) {
        Call("unsubscribe", Json::Object({{"scope", scope}, {"topic", topic}}), then);
    }
    // It is sent at most once: without a link the code is "unavailable".
    void Publish(const std::string& scope, const std::string& topic, const Json& data, const Callback& then = {}) {
        Call("publish", Json::Object({{"scope", scope}, {"topic", topic}, {"data", data}}), then);
    }

    // Seats players together elsewhere. The trip may have zone, proxy, password, position and wait. Save them first;
    // then give each their ticket and the connection from the body, and call Leave.
    void Travel(const std::vector<Visit>& visits, Json trip, const Callback& then) {
        for (const std::string& key : trip.Keys()) {
            if (key == "zone" || key == "proxy" || key == "password" || key == "position" || key == "wait") continue;
            const std::string why = "a trip has no " + key + "; use zone, proxy, password, position or wait";
            return Tell(then, Result::Failure("invalid", why));
        }
        std::vector<Json> players;
        players.reserve(visits.size());
        for (const Visit& visit : visits) players.emplace_back(visit.player);
        Call("travel", trip.Set("players", players), then);
    }

    // Ends the instance, once the saves and leaves that are under way have been answered.
    void Done(const std::string& reason, const Callback& then = {}) {
        writes_.push_back({Post("done", Json::Object({{"reason", reason}})), {}, then, true});
        SendWrites();
    }

    // Sends any message of the link.
    void Call(const std::string& type, const Json& message, const Callback& then) { Send(Post(type, message), then); }

private:
    static constexpr const char* Who = "the wrapper";
    // The wrapper holds a call for as long as an outage lasts.
    static constexpr double Timeout = 24 * 60 * 60;

    struct PendingWrite {
        Request request;
        std::vector<Visit> visits;
        Callback then;
        bool after_all = false, sent = false;
    };

    static std::string SavePath(const std::string& scope, const std::string& key) {
        return "/saves/" + Escape(scope) + "/" + Escape(key);
    }

    static Json Values(const Visit& visit, const PlayerSave& save) {
        Json values = Json::Object({{"visit", visit.number}});
        if (!save.data.IsNull()) values.Set("data", save.data);
        if (!save.position.IsNull()) values.Set("position", save.position);
        if (!save.summary.IsNull()) values.Set("summary", save.summary);
        return values;
    }

    Request Prepare(const char* method, const std::string& path) const { return {method, url_ + path, "", {}, 0, Timeout}; }

    Request Post(const std::string& type, const Json& message) const {
        return {"POST", url_ + "/" + Escape(type), message.Dump(), {{"Content-Type", "application/json"}}, 0, Timeout};
    }

    void Send(Request request, const Callback& then) {
        transport_(std::move(request), [self = shared_from_this(), then](const Response& response) {
            Tell(then, Result::Of(response, Who));
        });
    }

    void Write(Request request, std::vector<Visit> visits, const Callback& then) {
        writes_.push_back({std::move(request), std::move(visits), then});
        SendWrites();
    }

    // Sends each write that no earlier one of the same visit is ahead of, since calls may overtake each other.
    void SendWrites() {
        std::set<Visit> busy;
        for (auto write = writes_.begin(); write != writes_.end(); ++write) {
            bool waits = write->after_all && write != writes_.begin();
            for (const Visit& visit : write->visits) waits = waits || busy.count(visit) > 0;
            busy.insert(write->visits.begin(), write->visits.end());
            if (waits || std::exchange(write->sent, true)) continue;
            Send(std::move(write->request), [this, write](const Result& result) {
                const Callback then = std::move(write->then);
                writes_.erase(write);
                Tell(then, result);
                SendWrites();
            });
        }
    }

    void Poll(int64_t after, int failures, double delay, const Callback& then) {
        Request request = Prepare("GET", "/messages?wait=10s&after=" + std::to_string(after));
        request.delay = delay;
        Send(std::move(request), [this, after, failures, then](const Result& page) {
            if (retry::IsDue(failures + 1, page)) return Poll(after, failures + 1, retry::Pause(failures + 1, page), then);
            if (!page.Ok()) return Tell(then, page);
            for (const Json& message : page.body["items"].Items()) {
                if (message["type"].AsString() == "over") return Tell(then, {});
                Dispatch(message);
            }
            Poll(page.body["next"].AsInt(), 0, 0, then);
        });
    }

    void Dispatch(const Json& message) {
        const std::string type = message["type"].AsString();
        if (type == "evict") {
            Evict(message);
        } else if (type == "start") {
            if (on_start) on_start(message);
        } else if (type == "drain") {
            if (on_drain) on_drain(message["reason"].AsString(), message["seconds"].AsInt<int>());
        } else if (on_message) {
            on_message(message);
        }
    }

    void Evict(const Json& evict) {
        const Visit visit = Visit::In(evict);
        if (unevicted_.erase(visit) > 0) {
            if (on_evict) on_evict(visit, evict["reason"].AsString());
        } else if (admissions_ > 0) {  // it may have overtaken the answer to its admission
            early_evictions_.push_back(evict);
        }
    }

    Transport transport_;
    std::string url_;
    std::list<PendingWrite> writes_;
    std::set<Visit> unevicted_;
    int admissions_ = 0;
    std::vector<Json> early_evictions_;
};

}  // namespace worldtree
