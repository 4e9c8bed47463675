// What an engine would give the examples: one thread's loop, and a transport. It is POSIX, and plain HTTP only.
#pragma once

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <memory>

#include "WorldtreeCore/Transport.h"

inline std::string Env(const char* name, const char* otherwise = "") {
    const char* value = std::getenv(name);
    return value != nullptr && *value != 0 ? value : otherwise;
}

// Returns a socket that is connected, or that listens, or else -1.
inline int Open(const std::string& host, const std::string& port, bool listening = false) {
    addrinfo hints{};
    addrinfo* found = nullptr;
    hints.ai_socktype = SOCK_STREAM;
    if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return -1;
    const int fd = socket(found->ai_family, SOCK_STREAM, 0);
    const int on = 1;
    const bool opened = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        (listening ? bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0
                   : connect(fd, found->ai_addr, found->ai_addrlen) == 0);
    freeaddrinfo(found);
    if (!opened && fd >= 0) close(fd);
    return opened ? fd : -1;
}

inline void SendAll(int fd, std::string_view text) {
    while (!text.empty()) {
        const ssize_t sent = send(fd, text.data(), text.size(), MSG_NOSIGNAL);
        if (sent < 0) return;  // the reader notices
        text.remove_prefix(static_cast<size_t>(sent));
    }
}

class Loop {
public:
    using Action = std::function<void()>;

    void After(double seconds, Action action) { timers_.emplace(Now() + seconds, std::move(action)); }
    void WhenReadable(int fd, Action action) { readers_[fd] = std::move(action); }

    // Gives each arrival to take, which may consume from what has gathered. At the end it closes the socket.
    void Read(int fd, const std::function<void(std::string& gathered, bool ended)>& take) {
        WhenReadable(fd, [this, fd, take, gathered = std::make_shared<std::string>()] {
            std::array<char, 65536> block{};
            const ssize_t size = recv(fd, block.data(), block.size(), 0);
            if (size > 0) {
                gathered->append(block.data(), static_cast<size_t>(size));
            } else {
                readers_.erase(fd);
                close(fd);
            }
            take(*gathered, size <= 0);
        });
    }

    void ReadLines(int fd, const std::function<void(const std::string&)>& line, const Action& end) {
        Read(fd, [line, end](std::string& text, bool ended) {
            for (size_t at = 0; (at = text.find('\n')) != std::string::npos; text.erase(0, at + 1)) line(text.substr(0, at));
            if (ended) end();
        });
    }

    worldtree::Transport Transport() {
        return [this](const worldtree::Request& request, const std::function<void(worldtree::Response)>& then) {
            After(request.delay, [this, request, then] { Fetch(request, then); });
        };
    }

    // Runs until Stop, and returns its code.
    int Run() {
        while (!code_) {
            std::vector<pollfd> fds;
            fds.reserve(readers_.size());
            for (const auto& reader : readers_) fds.push_back({reader.first, POLLIN, 0});
            const double wait = timers_.empty() ? 60 : std::max(timers_.begin()->first - Now(), 0.0);
            poll(fds.data(), fds.size(), static_cast<int>(wait * 1000));
            for (const pollfd& fd : fds) {
                const Action reader = fd.revents != 0 ? readers_[fd.fd] : nullptr;  // a copy: it may remove itself
                if (reader) reader();
            }
            while (!timers_.empty() && timers_.begin()->first <= Now()) timers_.extract(timers_.begin()).mapped()();
        }
        return *code_;
    }

    void Stop(int code) { code_ = code; }

private:
    static double Now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

    static int64_t NumberAfter(const std::string& head, const std::string& label) {
        const size_t at = head.find(label);
        return at == std::string::npos ? 0 : std::strtoll(head.c_str() + at + label.size(), nullptr, 10);
    }

    // In HTTP/1.0 an answer has no chunks, and ends with its connection.
    void Fetch(const worldtree::Request& request, const std::function<void(worldtree::Response)>& then) {
        const std::string rest = request.url.substr(request.url.find("//") + 2);
        const std::string address = rest.substr(0, rest.find('/'));
        const size_t colon = address.rfind(':');
        const int fd = Open(address.substr(0, colon), colon == std::string::npos ? "80" : address.substr(colon + 1));
        if (fd < 0) return then({});
        std::string text = request.method + " " + rest.substr(address.size()) + " HTTP/1.0\r\nHost: " + address;
        for (const auto& [name, value] : request.headers) text.append("\r\n").append(name).append(": ").append(value);
        SendAll(fd, text + "\r\nContent-Length: " + std::to_string(request.body.size()) + "\r\n\r\n" + request.body);
        const auto timeout = timers_.emplace(Now() + request.timeout, [fd] { shutdown(fd, SHUT_RDWR); });
        Read(fd, [this, then, timeout, due = timeout->first](const std::string& answer, bool ended) {
            if (!ended) return;
            if (!timers_.empty() && timers_.begin()->first <= due) timers_.erase(timeout);  // or else it has run
            const size_t body = answer.find("\r\n\r\n");
            const std::string head = answer.substr(0, body);
            const auto length = static_cast<size_t>(NumberAfter(head, "\nContent-Length:"));
            if (body == std::string::npos || answer.size() - body - 4 < length) return then({});
            then({static_cast<int>(NumberAfter(head, " ")), answer.substr(body + 4),
                  NumberAfter(head, "\nRetry-After:"), NumberAfter(head, "\nWorldtree-Revision:")});
        });
    }

    std::multimap<double, Action> timers_;
    std::map<int, Action> readers_;
    std::optional<int> code_;
};
