#pragma once

#include <chrono>
#include <memory>

#include "Retry.h"

namespace worldtree {

// Why a player still waits. Position 1 is next. During an outage or a rate limit it is 0, and the reason is the code.
struct Progress {
    int position = 0;
    std::string reason, detail;
};

// The player's half. Make it with std::make_shared. Calls that are safe to repeat are tried a few times.
// A proxy is named by its id or its code.
class Client : public std::enable_shared_from_this<Client> {
public:
    // The manager's URL may have a path prefix.
    Client(Transport transport, const std::string& url)
        : transport_(std::move(transport)), url_(url.substr(0, url.find_last_not_of('/') + 1)) {}

    // The player's, or empty to browse without one. Each attempt reads it anew.
    std::string token;
    // Hears of each change while a join waits.
    std::function<void(const Progress&)> on_progress;

    // Makes a new player and sets the token. Keep that: it is their only key.
    void SignInAsGuest(const Callback& then) { UseToken("/v1/guest", then); }
    void RenewGuest(const Callback& then) { UseToken("/v1/guest/renew", then); }

    // Gives an array of up to limit worlds. The filter has the keys of GET /v1/proxies, such as q and has_room.
    void Proxies(const Json& filter, size_t limit, const Callback& then) {
        std::string query;
        for (const std::string& key : filter.Keys()) {
            const Json& value = filter[key];
            query += "&" + Escape(key) + "=" + Escape(value.IsString() ? value.AsString() : value.Dump());
        }
        ReadPage(std::make_shared<Listing>(Listing{"/v1/proxies", query, "", limit, {}, then}));
    }

    // Creates one world from its name, profile and more, even if an answer is lost.
    void CreateProxy(const Json& proxy, const Callback& then) { Create("/v1/proxies", proxy, then); }

    // Joins until the player has a seat, is refused, or CancelJoin is called. It outlasts rate limits, outages and
    // restarts, but not a manager that has never answered. Options may have password, zone, character, party and with.
    void Join(const std::string& proxy, const Json& options, const Callback& then) {
        AwaitSeat(JoinPath(proxy), options, proxy, then);
    }

    // Join in the best open world. Options have a profile, and may have mode, pings, party and character.
    void QuickPlay(const Json& options, const Callback& then) { AwaitSeat("/v1/quickplay", options, "", then); }

    // Has the join that is under way give up its place after its present call, and end with "cancelled".
    void CancelJoin() {
        if (joining_) joining_->cancelled = true;
    }

    // Gives up a seat that the player will not use.
    void GiveUp(const std::string& proxy, const Callback& then) { Call("DELETE", JoinPath(proxy), {}, then); }

    void CreateParty(const Callback& then) { Create("/v1/parties", {}, then); }
    // The code is "not_found" if the player is in none.
    void GetParty(const Callback& then) { Call("GET", "/v1/party", {}, then); }
    void JoinParty(const std::string& code, const Callback& then) {
        Call("POST", "/v1/parties/" + Escape(code) + "/join", {}, then);
    }
    void LeaveParty(const Callback& then) { Call("DELETE", "/v1/party", {}, then); }
    void KickFromParty(const std::string& member, const Callback& then) {
        Call("DELETE", "/v1/party/members/" + Escape(member), {}, then);
    }

    // Gives an array of the player's characters in a realm.
    void Characters(const std::string& realm, const Callback& then) {
        ReadPage(std::make_shared<Listing>(Listing{"/v1/characters", "&realm=" + Escape(realm), "", SIZE_MAX, {}, then}));
    }
    // It is tried once, since its own first attempt would have taken the name.
    void CreateCharacter(const std::string& realm, const std::string& name, const Callback& then) {
        Send(Prepare("POST", "/v1/characters", Json::Object({{"realm", realm}, {"name", name}})), then);
    }
    void RenameCharacter(const std::string& id, const std::string& name, const Callback& then) {
        Call("PATCH", "/v1/characters/" + Escape(id), Json::Object({{"name", name}}), then);
    }
    void DeleteCharacter(const std::string& id, const Callback& then) {
        Call("DELETE", "/v1/characters/" + Escape(id), {}, then);
    }

    // Calls any route that is safe to repeat. The path starts with /v1, and is already escaped.
    void Call(const std::string& method, const std::string& path, const Json& body, const Callback& then) {
        Repeat(Prepare(method, path, body), 1, then);
    }

private:
    // In seconds. The first wait is short, so that the place shows at once. A seat that comes ends any wait.
    static constexpr double FirstWait = 0.25, KeepPlace = 10, AnswerTimeout = 35, GiveUpTimeout = 3;

    struct Listing {
        std::string path, query, cursor;
        size_t limit;
        std::vector<Json> items;
        Callback then;
    };

    struct Joining {
        std::string path, proxy;
        Json options;
        Callback then;
        Progress shown;
        int failures = 0;
        bool has_place = false, cancelled = false;
    };

    static std::string JoinPath(const std::string& proxy) { return "/v1/proxies/" + Escape(proxy) + "/join"; }

    Request Prepare(const std::string& method, const std::string& path, const Json& body) const {
        Request request{method, url_ + path, body.IsNull() ? "" : body.Dump(), {}, 0, AnswerTimeout};
        if (!body.IsNull()) request.headers["Content-Type"] = "application/json";
        return request;
    }

    void Send(Request request, const Callback& then) {
        if (std::any_of(token.begin(), token.end(), [](char c) { return c < '!' || c > '~'; })) {
            return Tell(then, Result::Failure("unauthenticated", "that is not a token; give the JWT alone"));
        }
        if (!token.empty()) request.headers["Authorization"] = "Bearer " + token;
        transport_(std::move(request), [this, self = shared_from_this(), then](const Response& response) {
            const Result result = Result::Of(response, url_);
            answered_ = answered_ || result.code != "unreachable";
            Tell(then, result);
        });
    }

    void Repeat(const Request& request, int attempt, const Callback& then) {
        Send(request, [this, again = request, attempt, then](const Result& result) mutable {
            if (!retry::IsDue(attempt, result)) return Tell(then, result);
            again.delay = retry::Pause(attempt, result);
            Repeat(again, attempt + 1, then);
        });
    }

    void Create(const std::string& path, const Json& body, const Callback& then) {
        Request request = Prepare("POST", path, body);
        std::random_device random;
        for (int i = 0; i < 4; i++) request.headers["Idempotency-Key"] += std::to_string(random());
        Repeat(request, 1, then);
    }

    void UseToken(const std::string& path, const Callback& then) {
        Call("POST", path, {}, [this, then](const Result& guest) {
            if (guest.Ok()) token = guest.body["token"].AsString();
            Tell(then, guest);
        });
    }

    // Reads on past the manager's short and empty pages.
    void ReadPage(const std::shared_ptr<Listing>& list) {
        const size_t size = std::min<size_t>(list->limit - list->items.size(), 200);
        const std::string cursor = list->cursor.empty() ? "" : "&cursor=" + Escape(list->cursor);
        const std::string path = list->path + "?limit=" + std::to_string(size) + list->query + cursor;
        Call("GET", path, {}, [this, list](Result page) {
            if (!page.Ok()) return Tell(list->then, page);
            for (const Json& item : page.body["items"].Items()) list->items.push_back(item);
            const std::string next = page.body["next_cursor"].AsString();
            if (next.empty() || list->items.size() >= list->limit) {
                page.body = std::move(list->items);
            } else if (std::exchange(list->cursor, next) == next) {
                page = Result::Failure("internal", "the list does not move on; check that no cache ignores the query");
            } else {
                return ReadPage(list);
            }
            Tell(list->then, page);
        });
    }

    void AwaitSeat(const std::string& path, const Json& options, const std::string& proxy, const Callback& then) {
        if (joining_) {
            return Tell(then, Result::Failure("conflict", "a join is under way; cancel it, and wait for it to end"));
        }
        joining_ = std::make_unique<Joining>(Joining{path, proxy, options.IsNull() ? Json::Object() : options, then, {}});
        Ask(0);
    }

    void Ask(double delay) {
        const char* wait = joining_->has_place ? "?wait=2s" : "?wait=250ms";
        Request request = Prepare("POST", joining_->path + wait, joining_->options);
        request.delay = delay;
        Send(request, [this, delay, asked = std::chrono::steady_clock::now()](const Result& result) {
            const std::chrono::duration<double> took = std::chrono::steady_clock::now() - asked;
            Hear(result, took.count() - delay);
        });
    }

    void Hear(const Result& result, double took) {
        Joining& join = *joining_;
        const Json& body = result.body;
        if (body["proxy_id"].IsString()) join.proxy = body["proxy_id"].AsString();
        if (join.cancelled) return Cancel();
        Progress now{0, result.code, result.detail};
        double delay = 0;
        if (body["status"].AsString() == "queued") {
            now = {body["position"].AsInt<int>(), body["reason"].AsString(), body["detail"].AsString()};
            join.has_place = true;
            join.failures = 0;
            // A stopping or busy manager cuts waits short.
            delay = std::fmax(FirstWait - took, static_cast<double>(result.retry_after));
        } else if (result.IsTransient() && (answered_ || join.failures + 1 < retry::Attempts)) {
            delay = retry::Pause(++join.failures, result);
        } else {
            return EndJoin(result);
        }
        const Progress before = std::exchange(join.shown, now);
        const bool same = before.position == now.position && before.reason == now.reason && before.detail == now.detail;
        if (!same && on_progress) on_progress(now);
        if (join.cancelled) return Cancel();
        Ask(join.has_place ? std::fmin(delay, KeepPlace) : delay);
    }

    // If the call fails, the place lapses by itself.
    void Cancel() {
        const auto end = [this](const Result&) { EndJoin(Result::Failure("cancelled", "the join was cancelled")); };
        if (joining_->proxy.empty()) return end({});
        Request request = Prepare("DELETE", JoinPath(joining_->proxy), {});
        request.timeout = GiveUpTimeout;
        Send(request, end);
    }

    void EndJoin(const Result& result) { Tell(std::exchange(joining_, nullptr)->then, result); }

    Transport transport_;
    std::string url_;
    // Tells an outage from a wrong URL.
    bool answered_ = false;
    std::unique_ptr<Joining> joining_;
};

}  // namespace worldtree
