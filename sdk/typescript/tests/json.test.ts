import assert from "node:assert/strict";
import { test } from "node:test";
import { Json } from "@worldtree/sdk/client";

test("Json keeps every number and string, and gives bigints when asked", () => {
  const json = new Json(String.raw`{ "id": 18446744073709551615,
    "small": [9007199254740991, -9007199254740993, 1.50, 1e400],
    "say": "a \" 18446744073709551615 \\" }`);
  const numbers = `"id":18446744073709551615,"small":[9007199254740991,-9007199254740993,1.50,1e400]`;
  assert.equal(json.text, String.raw`{${numbers},"say":"a \" 18446744073709551615 \\"}`);
  assert.deepEqual(json.parse({ bigint: true }), {
    id: 18446744073709551615n,
    small: [9007199254740991, -9007199254740993n, 1.5, Infinity],
    say: 'a " 18446744073709551615 \\',
  });
  assert.equal(typeof json.parse<{ id: number }>()?.id, "number");
  assert.equal(
    Json.of({ big: -(2n ** 70n), kept: [new Json('"$& $1"'), new Json("1.0")] }).text,
    '{"big":-1180591620717411303424,"kept":["$& $1",1.0]}',
  );
});

test("Json refuses what would be lost", () => {
  for (const value of [undefined, { hp: NaN }, { bag: new Map() }, [new Set()], new Uint8Array(1), Promise.resolve()]) {
    assert.throws(() => Json.of(value), { code: "invalid" });
  }
  assert.throws(() => new Json('1,"type":"done"'), { code: "invalid" });
});
