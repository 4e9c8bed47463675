extends RefCounted
## One REST call, and the rules for trying it again.

const Json := preload("json.gd")
const Socket := preload("socket.gd")

const ATTEMPTS: int = 4
const FIRST_PAUSE: float = 0.1
const MAX_PAUSE: float = 5.0
const MAX_ANSWER: int = 64 << 20

## Seconds that an attempt may take.
var timeout: float = 30.0
var headers: PackedStringArray
## Ends the attempt or the pause that is under way.
var cancelled: bool
## The seconds of the last answer's Retry-After.
var retry_after: float

var _host: WorldtreeClient
## The host's own signal for each frame, so that freeing the host abandons the call.
var _frame: Signal
var _url: String
var _answer: WorldtreeResult


## Whether a refusal may go away by itself.
static func is_transient(result: WorldtreeResult) -> bool:
	return result.code in ["unreachable", "unavailable", "rate_limited"]


## Makes a path under /v1 in which each part stays one segment.
static func route(parts: PackedStringArray) -> String:
	var path: String = "/v1"
	for part: String in parts:
		path += "/" + (part.replace(".", "%2E") if part in [".", ".."] else part.uri_encode())
	return path


func _init(host: WorldtreeClient, frame: Signal) -> void:
	_host = host
	_frame = frame
	_url = host.url.rstrip("/")


## Sends, and again after a transient failure, a few times at most.
func repeat(method: HTTPClient.Method, path: String, body: Variant = null) -> WorldtreeResult:
	var result: WorldtreeResult = await send(method, path, body)
	for failures: int in range(1, ATTEMPTS):
		if not is_transient(result) or retry_after > MAX_PAUSE:
			break
		await sleep(pause(failures))
		result = await send(method, path, body)
	return result


## Makes one attempt. It reads the token anew, since a queue may outlast one.
func send(method: HTTPClient.Method, path: String, body: Variant = null) -> WorldtreeResult:
	var json: Json = Json.new()
	var text: String = "" if body == null else json.encode(body)
	var fault: String = json.fault if not json.fault.is_empty() else Socket.check(_url, _host.token)
	if not _host.is_inside_tree():
		fault = "add the WorldtreeClient to the scene tree first"
	if not fault.is_empty():
		return WorldtreeResult.failure("invalid", fault)
	var all: PackedStringArray = headers.duplicate()
	if body != null:
		all.append("Content-Type: application/json")
	if not _host.token.is_empty():
		all.append("Authorization: Bearer " + _host.token)

	var http: HTTPRequest = HTTPRequest.new()
	http.max_redirects = 0 # Following one would turn a POST into a GET, and take the token along.
	http.body_size_limit = MAX_ANSWER
	http.request_completed.connect(_on_completed)
	_host.add_child(http)
	_answer = null
	retry_after = 0.0
	if http.request(_url + path, all, method, text) == OK:
		await _wait(timeout, true)
	http.request_completed.disconnect(_on_completed)
	http.cancel_request()
	http.queue_free()
	return _answer if _answer != null else _unreachable()


## Seconds before the next attempt: exponential, with jitter, and no less than Retry-After.
func pause(failures: int) -> float:
	var least: float = maxf(minf(FIRST_PAUSE * (1 << mini(failures - 1, 10)), MAX_PAUSE), retry_after)
	return least + Socket.jitter() * minf(least, MAX_PAUSE) / 2.0


func sleep(seconds: float) -> void:
	await _wait(seconds, false)


# A timer would follow Engine.time_scale, and could not be cancelled.
func _wait(seconds: float, for_answer: bool) -> void:
	var deadline: int = Time.get_ticks_msec() + int(seconds * 1000.0)
	while not cancelled and not (for_answer and _answer != null) and Time.get_ticks_msec() < deadline:
		await _frame


func _unreachable() -> WorldtreeResult:
	return WorldtreeResult.failure("unreachable", "no answer from the manager at " + _url)


func _on_completed(outcome: int, status: int, lines: PackedStringArray, bytes: PackedByteArray) -> void:
	for line: String in lines:
		if line.to_lower().begins_with("retry-after:"):
			retry_after = clampi(line.get_slice(":", 1).strip_edges().to_int(), 0, 3600)
	var body: Dictionary = Json.parse(bytes)
	if outcome == HTTPRequest.RESULT_TLS_HANDSHAKE_ERROR:
		_answer = WorldtreeResult.failure("unreachable", "no secure connection to %s; check its certificate" % _url)
	elif outcome != HTTPRequest.RESULT_SUCCESS and outcome != HTTPRequest.RESULT_REDIRECT_LIMIT_REACHED:
		_answer = _unreachable()
	elif status == 204 or (status >= 200 and status < 300 and not body.is_empty()):
		_answer = WorldtreeResult.success(body)
	elif body.get("code") is String and not str(body.code).is_empty():
		_answer = WorldtreeResult.failure(body.code, str(body.get("detail", "")))
	elif status in [429, 502, 503, 504]: # from a load balancer
		var code: String = "rate_limited" if status == 429 else "unavailable"
		_answer = WorldtreeResult.failure(code, "%s answered %d; try again shortly" % [_url, status])
	else:
		var remedy: String = "check that this is a worldtree manager's URL"
		_answer = WorldtreeResult.failure("internal", "%s answered %d; %s" % [_url, status, remedy])
