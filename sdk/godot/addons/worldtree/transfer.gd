extends RefCounted
## Moves one binary save, which goes beside the link, over HTTP. It is repeated through outages.

const Call := preload("call.gd")
const Json := preload("json.gd")
const Socket := preload("socket.gd")

## Seconds for which no byte may move.
const STALL_TIMEOUT: int = 120

## Whether an attempt has failed, which may still have taken effect.
var unsure: bool

var _host: Node
var _url: String
var _headers: PackedStringArray
var _ended: Callable


static func sum_of(bytes: PackedByteArray) -> String:
	var hashing: HashingContext = HashingContext.new()
	hashing.start(HashingContext.HASH_SHA256)
	if not bytes.is_empty():
		hashing.update(bytes)
	return hashing.finish().hex_encode()


## [param ended] gives the reason for which there will be no more answers, or null.
func _init(host: Node, url: String, token: String, scope: String, key: String, ended: Callable) -> void:
	_host = host
	_url = url.rstrip("/") + Call.route(["link", "saves", scope, key])
	_headers = ["Authorization: Bearer " + token]
	_ended = ended


func download() -> WorldtreeResult:
	var result: WorldtreeResult = await _repeat(HTTPClient.METHOD_GET, PackedByteArray())
	return WorldtreeResult.success({"data": PackedByteArray()}) if result.code == "not_found" else result


func upload(revision: int, bytes: PackedByteArray) -> WorldtreeResult:
	_url += "?revision=%d" % revision
	_headers.append("Worldtree-Sha256: " + sum_of(bytes))
	return await _repeat(HTTPClient.METHOD_PUT, bytes)


func _repeat(method: HTTPClient.Method, bytes: PackedByteArray) -> WorldtreeResult:
	var failures: int = 0
	while _ended.call() == null:
		var result: WorldtreeResult = await _attempt(method, bytes)
		if result != null and result.code != "unavailable":
			return result
		unsure = true
		await _host.get_tree().create_timer(Socket.pause_msec(failures) / 1000.0, true, false, true).timeout
		failures += 1
	return _ended.call()


## Returns null unless the manager itself has answered.
func _attempt(method: HTTPClient.Method, bytes: PackedByteArray) -> WorldtreeResult:
	var http: HTTPRequest = HTTPRequest.new()
	var answer: Array = []
	http.max_redirects = 0
	http.download_chunk_size = 4 << 20 # It reads one each frame.
	http.request_completed.connect(func(outcome: int, code: int, lines: PackedStringArray, got: PackedByteArray) -> void:
		answer.assign([code if outcome == HTTPRequest.RESULT_SUCCESS else 0, lines, got]))
	_host.add_child(http)
	var moved: int = -1
	var deadline: int = 0
	var waiting: bool = http.request_raw(_url, _headers, method, bytes) == OK
	while waiting and answer.is_empty():
		if http.get_downloaded_bytes() != moved:
			moved = http.get_downloaded_bytes()
			# Godot does not tell how far an upload is, so allow it a second more for each 100 kB.
			deadline = Time.get_ticks_msec() + STALL_TIMEOUT * 1000 + int(bytes.size() / 100.0)
		await _host.get_tree().process_frame
		waiting = Time.get_ticks_msec() < deadline and _ended.call() == null
	http.cancel_request()
	http.queue_free()
	return null if answer.is_empty() else _read(method, answer[0], answer[1], answer[2])


static func _read(method: HTTPClient.Method, status: int, lines: PackedStringArray, bytes: PackedByteArray) -> WorldtreeResult:
	if status == 200 and method == HTTPClient.METHOD_GET:
		var headers: Dictionary[String, String] = {}
		for line: String in lines:
			headers[line.get_slice(":", 0).to_lower()] = line.get_slice(":", 1).strip_edges()
		if headers.get("worldtree-sha256") != sum_of(bytes):
			return null
		return WorldtreeResult.success({"revision": str(headers.get("worldtree-revision")).to_int(), "data": bytes})
	var body: Dictionary = Json.parse(bytes)
	if status == 200 and body.has("revision"):
		return WorldtreeResult.success(body)
	if body.get("code") is String and body.has("detail"):
		return WorldtreeResult.failure(body.code, str(body.detail))
	if status == 413:
		return WorldtreeResult.failure("too_large", "raise the body limit of the server in front of the manager")
	return null
