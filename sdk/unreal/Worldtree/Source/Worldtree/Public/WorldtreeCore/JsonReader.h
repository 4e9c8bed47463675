#pragma once

#include <optional>

#include "Json.h"

namespace worldtree {

class JsonReader {
public:
    // Gives nothing if the text is not JSON.
    static std::optional<Json> Parse(std::string_view text) {
        JsonReader reader(text);
        Json value;
        if (!reader.Read(value, 0) || reader.SkipSpace()) return std::nullopt;
        return value;
    }

private:
    static constexpr int MaxDepth = 200;

    explicit JsonReader(std::string_view text) : rest_(text) {}

    // Returns whether anything is left.
    bool SkipSpace() {
        while (TakeOneOf(" \t\r\n")) {}
        return !rest_.empty();
    }

    bool TakeOneOf(std::string_view characters) {
        const bool found = !rest_.empty() && characters.find(rest_.front()) != std::string_view::npos;
        if (found) rest_.remove_prefix(1);
        return found;
    }

    bool TakeWord(std::string_view word) {
        const bool found = rest_.substr(0, word.size()) == word;
        if (found) rest_.remove_prefix(word.size());
        return found;
    }

    bool Take(std::string_view token) { return SkipSpace() && TakeWord(token); }

    bool TakeDigits() {
        const size_t before = rest_.size();
        while (TakeOneOf("0123456789")) {}
        return rest_.size() < before;
    }

    bool TakeNumber() {
        TakeWord("-");
        if ((!TakeWord("0") && !TakeDigits()) || (TakeWord(".") && !TakeDigits())) return false;
        if (!TakeOneOf("eE")) return true;
        TakeOneOf("+-");
        return TakeDigits();
    }

    bool Read(Json& value, int depth) {
        value.text_.clear();
        if (Take("\"")) {
            value.kind_ = Json::Kind::String;
            return ReadString(value.text_);
        }
        if (const bool object = Take("{"); object || Take("[")) {
            value.kind_ = object ? Json::Kind::Object : Json::Kind::Array;
            const std::string_view end = object ? "}" : "]";
            if (Take(end)) return true;
            do {
                std::string key;
                Json item;
                if (object && !(Take("\"") && ReadString(key) && Take(":"))) return false;
                if (depth == MaxDepth || !Read(item, depth + 1)) return false;
                if (object) {
                    value.Set(key, std::move(item));
                } else {
                    value.items_.push_back(std::move(item));
                }
            } while (Take(","));
            return Take(end);
        }
        const std::string_view start = rest_;
        const bool found = TakeWord("null") || TakeWord("true") || TakeWord("false") || TakeNumber();
        value.text_ = start.substr(0, start.size() - rest_.size());
        return found;
    }

    bool ReadString(std::string& out) {
        while (!TakeWord("\"")) {
            const bool escaped = TakeWord("\\");
            if (rest_.empty() || static_cast<unsigned char>(rest_.front()) < ' ') return false;
            const char c = rest_.front();
            rest_.remove_prefix(1);
            if (!escaped) {
                out += c;
            } else if (const size_t known = std::string_view("\"\\/bfnrt").find(c); known != std::string_view::npos) {
                out += "\"\\/\b\f\n\r\t"[known];
            } else if (c != 'u' || !ReadCodePoint(out)) {
                return false;
            }
        }
        return true;
    }

    bool ReadUnit(uint32_t& unit) {
        const char* digits = rest_.data();
        if (rest_.size() < 4 || std::from_chars(digits, digits + 4, unit, 16).ptr != digits + 4) return false;
        rest_.remove_prefix(4);
        return true;
    }

    // Half of a surrogate pair becomes U+FFFD.
    bool ReadCodePoint(std::string& out) {
        uint32_t point = 0;
        uint32_t low = 0;
        if (!ReadUnit(point)) return false;
        const std::string_view after = rest_;
        if (point >> 10 == 0x36 && TakeWord("\\u") && ReadUnit(low) && low >> 10 == 0x37) {
            point = 0x10000 + ((point & 0x3FF) << 10) + (low & 0x3FF);
        } else if (point >> 11 == 0x1B) {
            rest_ = after;
            point = 0xFFFD;
        }
        const int more = (point > 0x7F ? 1 : 0) + (point > 0x7FF ? 1 : 0) + (point > 0xFFFF ? 1 : 0);
        out += static_cast<char>(more == 0 ? point : (0xFF80U >> more) | (point >> (6 * more)));
        for (int i = more - 1; i >= 0; i--) out += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
        return true;
    }

    std::string_view rest_;
};

}  // namespace worldtree
