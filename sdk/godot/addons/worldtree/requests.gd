extends RefCounted
## The link's requests that have no answer yet. Each is sent until it has one, on whichever link is up.

const Json := preload("json.gd")
const Socket := preload("socket.gd")

## A save of 8 MiB, and room for the message around it.
const MAX_FRAME: int = (8 << 20) + (256 << 10)


class Request:
	signal answered

	var frame: PackedByteArray
	## Requests that share a lane are sent one at a time, in order. Every write has one or more.
	var lanes: PackedStringArray
	## Whether it fails where another would wait for the link, or be sent again.
	var once: bool
	## Whether it waits for every lane to empty.
	var last: bool
	var sent: bool
	## Whether an attempt may have taken effect without an answer that says so.
	var unsure: bool
	var refusals: int
	var not_before: int
	var deadline: int
	var result: WorldtreeResult

	func wait() -> WorldtreeResult:
		if result == null:
			await answered
		return result


var _pending: Dictionary[int, Request]
var _last_id: int
var _ended: WorldtreeResult


## Encodes a message at once, so that the game may go on changing its data.
func add(message: Dictionary, lanes: PackedStringArray = []) -> Request:
	var request: Request = Request.new()
	var json: Json = Json.new()
	_last_id += 1
	message["id"] = _last_id
	request.frame = json.encode(message).to_utf8_buffer()
	request.lanes = lanes
	if _ended != null:
		request.result = _ended
	elif not json.fault.is_empty():
		request.result = WorldtreeResult.failure("invalid", json.fault)
	elif request.frame.size() > MAX_FRAME:
		var why: String = "the message has %d bytes, and a save holds at most 8 MiB; split it" % request.frame.size()
		request.result = WorldtreeResult.failure("too_large", why)
	else:
		_pending[_last_id] = request
	return request


## Sends each request that is the first of all its lanes, and those that have none.
func flush(socket: Socket) -> void:
	var busy: Dictionary[String, bool] = {}
	var held: Array[Request] = []
	for request: Request in _pending.values():
		if request.last:
			held.append(request)
		elif not Array(request.lanes).any(func(lane: String) -> bool: return busy.has(lane)):
			_send(request, socket)
		for lane: String in request.lanes:
			busy[lane] = true
	if busy.is_empty():
		for request: Request in held:
			_send(request, socket)


## Hands a message to the request that it answers, and says whether there is one.
func answer(message: Dictionary) -> bool:
	var id: int = message.id if message.get("id") is float else 0
	var request: Request = _pending.get(id)
	if request == null:
		return false
	if message.get("type") != "error":
		_finish(id, WorldtreeResult.success(message))
	elif message.code != "unavailable":
		var refusal: WorldtreeResult = WorldtreeResult.failure(message.code, message.get("detail", ""))
		refusal.body = message
		_finish(id, refusal)
	else:
		request.sent = false
		request.unsure = true
		request.not_before = Time.get_ticks_msec() + Socket.pause_msec(request.refusals)
		request.refusals += 1
	return true


## After a dropped link, has every request sent again.
func mark_unsent() -> void:
	for request: Request in _pending.values():
		request.unsure = request.unsure or request.sent
		request.sent = false
	for id: int in _pending.keys():
		if _pending.has(id) and _pending[id].once:
			_finish(id, link_down())


static func link_down() -> WorldtreeResult:
	return WorldtreeResult.failure("unavailable", "the link is down")


func expire() -> void:
	for id: int in _pending.keys():
		var request: Request = _pending.get(id)
		if request != null and request.deadline != 0 and Time.get_ticks_msec() > request.deadline:
			_finish(id, WorldtreeResult.failure("unavailable", "the manager did not answer in time; try again"))


## Fails every request, now and from now on.
func end(why: WorldtreeResult) -> void:
	_ended = why
	for id: int in _pending.keys():
		_finish(id, why)


func _send(request: Request, socket: Socket) -> void:
	if not request.sent and Time.get_ticks_msec() >= request.not_before and socket.has_room():
		request.sent = true
		socket.send(request.frame)


func _finish(id: int, result: WorldtreeResult) -> void:
	var request: Request = _pending[id]
	_pending.erase(id)
	request.result = result
	request.answered.emit()
