extends RefCounted
## Writes strict JSON. JSON.stringify would turn 7 into 7.0 once it has been parsed, make a string
## of a Vector2 without a word, and leave control characters in a form that the manager cannot read.

const MAX_DEPTH: int = 100
## Godot parses every number as a float, which holds integers exactly up to this.
const MAX_EXACT: int = 1 << 53

## Why the last value could not be written, or empty.
var fault: String

var _parts: PackedStringArray


## Returns the object in a text, or an empty one if it holds none.
static func parse(bytes: PackedByteArray) -> Dictionary:
	var json: JSON = JSON.new()
	if json.parse(bytes.get_string_from_utf8()) == OK and json.data is Dictionary:
		return json.data
	return {}


func encode(value: Variant) -> String:
	fault = ""
	_parts.clear()
	if not _write(value, 0):
		fault = fault.trim_prefix(".")
		return ""
	var text: String = "".join(_parts)
	if text.strip_escapes().length() != text.length():
		for control: int in range(1, 32):
			text = text.replace(char(control), "\\u%04x" % control)
	return text


func _write(value: Variant, depth: int) -> bool:
	if depth > MAX_DEPTH:
		return _refuse("is nested more than %d deep, or contains itself" % MAX_DEPTH)
	match typeof(value):
		TYPE_NIL:
			_parts.append("null")
		TYPE_BOOL:
			_parts.append(str(value))
		TYPE_INT:
			if value > MAX_EXACT or value < -MAX_EXACT:
				return _refuse("is too large for Godot to read back exactly; keep it as a string")
			_parts.append(str(value))
		TYPE_FLOAT:
			var number: float = value
			if not is_finite(number):
				return _refuse("is %s, which JSON cannot hold" % number)
			var whole: bool = number == floorf(number) and absf(number) <= MAX_EXACT
			_parts.append(str(int(number)) if whole else JSON.stringify(number, "", false, true))
		TYPE_STRING, TYPE_STRING_NAME:
			_parts.append('"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"')
		TYPE_DICTIONARY:
			return _write_object(value, depth)
		TYPE_ARRAY, TYPE_PACKED_STRING_ARRAY, TYPE_PACKED_INT32_ARRAY, TYPE_PACKED_INT64_ARRAY, \
		TYPE_PACKED_FLOAT32_ARRAY, TYPE_PACKED_FLOAT64_ARRAY:
			return _write_array(Array(value), depth)
		_:
			var type: String = type_string(typeof(value))
			return _refuse("is a %s, which JSON cannot hold; use arrays, numbers and strings" % type)
	return true


func _write_object(object: Dictionary, depth: int) -> bool:
	var separator: String = ""
	_parts.append("{")
	for key: Variant in object:
		if not (key is String or key is StringName):
			return _refuse("has the key %s, which would come back as a string; make it one" % [key])
		_parts.append(separator)
		_write(key, depth)
		_parts.append(":")
		if not _write(object[key], depth + 1):
			fault = ".%s%s" % [key, fault]
			return false
		separator = ","
	_parts.append("}")
	return true


func _write_array(array: Array, depth: int) -> bool:
	_parts.append("[")
	for index: int in array.size():
		if index > 0:
			_parts.append(",")
		if not _write(array[index], depth + 1):
			fault = "[%d]%s" % [index, fault]
			return false
	_parts.append("]")
	return true


func _refuse(why: String) -> bool:
	fault = " " + why
	return false
