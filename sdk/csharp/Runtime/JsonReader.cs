#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;
using System.Text.RegularExpressions;

namespace Worldtree
{
    /// <summary>Reads JSON, for which .NET Standard 2.1 has nothing.</summary>
    internal sealed class JsonReader
    {
        private static readonly Regex Literal = new Regex(@"\G(true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?)");

        private readonly string text;
        private int at;

        public JsonReader(string text) => this.text = text;

        public Json ReadAll()
        {
            Json value = Read(0);
            return SkipSpace() ? throw Expected("the end") : value;
        }

        private Json Read(int depth)
        {
            if (depth > Json.MaxDepth) throw Expected("less nesting");
            if (Take('"')) return ReadString();
            if (Take('['))
            {
                var items = new List<Json>();
                ReadEach(']', () => items.Add(Read(depth + 1)));
                return new Json(items);
            }
            if (Take('{'))
            {
                var members = new Json();
                ReadEach('}', () =>
                {
                    string key = Take('"') ? ReadString() : throw Expected("a key");
                    members[key] = Take(':') ? Read(depth + 1) : throw Expected("a colon");
                });
                return members;
            }
            Match literal = Literal.Match(text, at);
            at += literal.Length;
            return literal.Success ? new Json(literal.Value, null) : throw Expected("a value");
        }

        private void ReadEach(char end, Action read)
        {
            if (Take(end)) return;
            do read();
            while (Take(','));
            if (!Take(end)) throw Expected($"a comma or {end}");
        }

        private string ReadString()
        {
            var value = new StringBuilder();
            for (char c = Next(); c != '"'; c = Next()) value.Append(c == '\\' ? ReadEscape() : c);
            return value.ToString();
        }

        private char ReadEscape()
        {
            char c = Next();
            int known = "\"\\/bfnrt".IndexOf(c, StringComparison.Ordinal);
            if (known >= 0) return "\"\\/\b\f\n\r\t"[known];
            string digits = c == 'u' ? new string(new[] { Next(), Next(), Next(), Next() }) : "";
            return ushort.TryParse(digits, NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture, out ushort unit)
                ? (char)unit
                : throw Expected("an escape");
        }

        private char Next() => at < text.Length && text[at] >= ' ' ? text[at++] : throw Expected("a closing quote");

        private bool Take(char c)
        {
            bool found = SkipSpace() && text[at] == c;
            if (found) at++;
            return found;
        }

        /// <returns>Whether anything is left.</returns>
        private bool SkipSpace()
        {
            while (at < text.Length && text[at] is ' ' or '\t' or '\r' or '\n') at++;
            return at < text.Length;
        }

        private Problem Expected(string what) => new Problem("invalid", $"that is not JSON: expected {what} at character {at}");
    }
}
