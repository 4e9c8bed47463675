#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <locale>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace worldtree {

// A JSON value. A number keeps its digits, so that one of 64 bits comes back whole, as it would not from Unreal's own.
// Reading what is missing gives null, and reading a value as another kind gives that kind's zero. Text is UTF-8.
class Json {
public:
    Json() = default;
    Json(const char* text) : Json(std::string(text)) {}
    Json(std::string text) : kind_(Kind::String), text_(std::move(text)) {}
    Json(std::vector<Json> items) : kind_(Kind::Array), items_(std::move(items)) {}

    // NaN and the infinities are written as such, so the message that has one is refused.
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
    Json(T value) {
        std::ostringstream out;
        out.imbue(std::locale::classic());
        out.precision(17);
        if constexpr (std::is_same_v<T, bool>) {
            out << std::boolalpha << value;
        } else {
            out << +value;
        }
        text_ = out.str();
    }

    static Json Object(std::initializer_list<std::pair<const char*, Json>> members = {}) {
        Json object;
        object.kind_ = Kind::Object;
        for (const auto& [key, value] : members) object.Set(key, value);
        return object;
    }

    // Sets a member, and makes an object of any other value.
    Json& Set(const std::string& key, Json value) {
        if (kind_ != Kind::Object) *this = Object();
        const auto [member, added] = index_.emplace(key, items_.size());
        if (added) {
            keys_.push_back(key);
            items_.emplace_back();
        }
        items_[member->second] = std::move(value);
        return *this;
    }

    const Json& operator[](std::string_view key) const {
        static const Json null;
        const auto member = index_.find(key);
        return member != index_.end() ? items_[member->second] : null;
    }

    // An array's items, or an object's values in the order of Keys.
    const std::vector<Json>& Items() const { return items_; }
    const std::vector<std::string>& Keys() const { return keys_; }

    bool IsNull() const { return IsLiteral("null"); }
    bool IsString() const { return kind_ == Kind::String; }
    bool AsBool() const { return IsLiteral("true"); }
    std::string AsString() const { return IsString() ? text_ : std::string(); }

    // A fraction is cut off.
    template <class T = int64_t>
    T AsInt() const {
        T value = 0;
        if (kind_ == Kind::Literal) std::from_chars(text_.data(), text_.data() + text_.size(), value);
        return value;
    }

    double AsDouble() const {
        std::istringstream in(kind_ == Kind::Literal ? text_ : std::string());
        in.imbue(std::locale::classic());
        double value = 0;
        in >> value;
        return value;
    }

    std::string Dump() const {
        std::string out;
        Write(out);
        return out;
    }

private:
    friend class JsonReader;
    // A literal is a number, true, false or null, as it is written.
    enum class Kind : uint8_t { Literal, String, Array, Object };

    bool IsLiteral(const char* word) const { return kind_ == Kind::Literal && text_ == word; }

    static void Quote(std::string& out, const std::string& text) {
        out += '"';
        for (const char c : text) {
            if (static_cast<unsigned char>(c) < ' ') {
                out += c < 16 ? "\\u000" : "\\u001";
                out += "0123456789abcdef"[c % 16];
                continue;
            }
            if (c == '"' || c == '\\') out += '\\';
            out += c;
        }
        out += '"';
    }

    void Write(std::string& out) const {
        if (kind_ == Kind::Literal) {
            out += text_;
        } else if (kind_ == Kind::String) {
            Quote(out, text_);
        } else {
            out += kind_ == Kind::Array ? '[' : '{';
            for (size_t i = 0; i < items_.size(); i++) {
                if (i > 0) out += ',';
                if (kind_ == Kind::Object) {
                    Quote(out, keys_[i]);
                    out += ':';
                }
                items_[i].Write(out);
            }
            out += kind_ == Kind::Array ? ']' : '}';
        }
    }

    Kind kind_ = Kind::Literal;
    std::string text_ = "null";
    std::vector<std::string> keys_;
    std::vector<Json> items_;
    std::map<std::string, size_t, std::less<>> index_;
};

}  // namespace worldtree
