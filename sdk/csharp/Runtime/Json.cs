#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;

namespace Worldtree
{
    /// <summary>
    /// A JSON value. A number keeps its digits, so that one of 64 bits comes back whole. Reading what is missing
    /// gives null, and reading a value as another kind gives that kind's zero.
    /// </summary>
    public sealed class Json
    {
        internal const int MaxDepth = 200;

        // Exactly one of these is set. A literal is a number, true, false or null, as it is written.
        private readonly string? literal;
        private readonly string? text;
        private readonly List<Json>? items;
        private readonly Dictionary<string, Json>? members;

        /// <summary>Makes an object: <c>new Json { ["gold"] = 3 }</c>.</summary>
        public Json() => members = new Dictionary<string, Json>();

        /// <summary>Makes an array.</summary>
        public Json(IEnumerable<Json> items) => this.items = items.Select(item => item ?? Null).ToList();

        internal Json(string? literal, string? text) => (this.literal, this.text) = (literal, text);

        public static Json Null { get; } = new Json("null", null);

        public bool IsNull => literal == "null";

        public IReadOnlyList<Json> Items => items ?? (IReadOnlyList<Json>)Array.Empty<Json>();

        public IReadOnlyDictionary<string, Json> Members => members ?? new Dictionary<string, Json>();

        /// <summary>An object's member. Setting C#'s null removes it; <see cref="Null"/> is JSON's.</summary>
        [System.Diagnostics.CodeAnalysis.AllowNull]
        public Json this[string key]
        {
            get => members != null && members.TryGetValue(key, out Json value) ? value : Null;
            set
            {
                if (members == null) throw new Problem("invalid", $"only an object has members; make one to set {key}");
                if (value is null) members.Remove(key);
                else members[key] = value;
            }
        }

        public static implicit operator Json(string? value) => value == null ? Null : new Json(null, value);

        public static implicit operator Json(bool value) => new Json(value ? "true" : "false", null);

        public static implicit operator Json(int value) => (long)value;

        public static implicit operator Json(long value) => new Json(value.ToString(CultureInfo.InvariantCulture), null);

        public static implicit operator Json(ulong value) => new Json(value.ToString(CultureInfo.InvariantCulture), null);

        public static implicit operator Json(double value) => double.IsFinite(value)
            ? new Json(value.ToString("R", CultureInfo.InvariantCulture), null)
            : throw new Problem("invalid", "JSON cannot hold NaN or an infinity");

        /// <exception cref="Problem">"invalid", with the place at fault.</exception>
        public static Json Parse(string text) => new JsonReader(text).ReadAll();

        public string AsString() => text ?? "";

        public bool AsBool() => literal == "true";

        public long AsLong() =>
            long.TryParse(literal, NumberStyles.Float, CultureInfo.InvariantCulture, out long whole) ? whole : (long)AsDouble();

        public ulong AsULong() =>
            ulong.TryParse(literal, NumberStyles.Float, CultureInfo.InvariantCulture, out ulong whole) ? whole : 0;

        public double AsDouble() =>
            double.TryParse(literal, NumberStyles.Float, CultureInfo.InvariantCulture, out double number) ? number : 0;

        /// <summary>The value as JSON text.</summary>
        public override string ToString() => Write(new StringBuilder(), 0).ToString();

        private static StringBuilder Quote(StringBuilder to, string value)
        {
            to.Append('"');
            foreach (char c in value)
            {
                if (c < ' ') to.Append("\\u").Append(((int)c).ToString("x4", CultureInfo.InvariantCulture));
                else if (c == '"' || c == '\\') to.Append('\\').Append(c);
                else to.Append(c);
            }
            return to.Append('"');
        }

        private StringBuilder Write(StringBuilder to, int depth)
        {
            if (depth > MaxDepth) throw new Problem("invalid", $"the value is nested more than {MaxDepth} deep, or contains itself");
            if (literal != null) return to.Append(literal);
            if (text != null) return Quote(to, text);
            int start = to.Append(items != null ? '[' : '{').Length;
            StringBuilder Next() => to.Length > start ? to.Append(',') : to;
            if (items != null)
            {
                foreach (Json item in items) item.Write(Next(), depth + 1);
                return to.Append(']');
            }
            foreach (KeyValuePair<string, Json> member in Members) member.Value.Write(Quote(Next(), member.Key).Append(':'), depth + 1);
            return to.Append('}');
        }
    }
}
