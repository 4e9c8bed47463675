class_name WorldtreeServer
extends Node
## The game server's half: keeps this instance's link to the manager.
##
## It redials, sends heartbeats, keeps the roster and repeats what a dropped link lost. Calls wait for
## the manager's answer through dropped links and outages. Keep it in the tree for the whole run.

## Disconnect the player and call [method leave], at once. Emitted once for a visit.
signal evicted(visit: WorldtreeVisit, reason: String)
## Warn the players, save, and call [method done] within [param seconds]. Emitted once.
## The manager allows longer while it cannot store saves, so do not quit on a timer of your own.
signal draining(reason: String, seconds: int)
## Another instance wrote a save.
signal changed(scope: String, key: String, revision: int)
## Show the message to the players, as plain text.
signal announced(message: String, from: String)
## All of the world's settings, after one has changed. [member start] has them at first, and after [signal relinked].
signal settings_changed(settings: Dictionary)
## A line that somebody has typed at the console.
signal commanded(line: String, from: String)
## Another instance or a service has published on a topic of [method subscribe].
## [param message] has scope, topic, data and from, and an instance's also proxy_id and channel.
signal message_received(message: Dictionary)
## The link is down. Players play on, and calls wait.
signal link_lost(why: String)
## The link is back. [signal changed] was not emitted for what was written meanwhile.
signal relinked
## The instance is over: quit.
signal over

signal _started_or_ended

const Json := preload("json.gd")
const Requests := preload("requests.gd")
const Socket := preload("socket.gd")
const Transfer := preload("transfer.gd")

const _CLOSE_UNAUTHENTICATED: int = 4401
const _CLOSE_OVER: int = 4410
const _MAX_UNANSWERED: int = 3

## Seconds after which [method admit] gives up with "unavailable".
@export var admit_timeout: float = 10.0

## False stops new players from being sent here. Seats that are already held are honoured.
var joinable: bool = true:
	set(value):
		_heartbeat_due = _heartbeat_due or value != joinable
		joinable = value
## The manager's [code]start[/code] message: zone, map, channel, max_players, proxy and so on.
var start: Dictionary

var _socket: Socket
var _url: String
var _uploads: int
var _requests: Requests = Requests.new()
var _visits: Dictionary[String, WorldtreeVisit]
var _topics: Dictionary[String, Dictionary]
var _ended: WorldtreeResult
var _linked: bool
var _lost: bool
var _drained: bool
var _is_ready: bool
var _ready_due: bool
var _ready_refused: bool
var _heartbeat_due: bool
var _heartbeat_msec: int
var _heartbeat_at: int
var _unanswered: int


## Returns the number to listen on for one of the build's ports, or 0 if none was given.
static func port(port_name: String = "game") -> int:
	return OS.get_environment("PORT_" + port_name.to_upper().replace("-", "_")).to_int()


## Returns the address to listen on, in the form that Godot's servers take.
static func bind_address() -> String:
	var address: String = OS.get_environment("WORLDTREE_BIND")
	return "*" if address.is_empty() else address


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS # A paused game must still send heartbeats.


func _process(_delta: float) -> void:
	if _socket != null and _ended == null:
		_socket.poll()
		_requests.expire()
	if _linked and Time.get_ticks_msec() >= _heartbeat_at:
		_on_heartbeat_time()
	if _linked:
		_flush()


## Opens the link, and returns once [member start] is set. It keeps trying while the manager is unreachable.
func link(
	url: String = OS.get_environment("WORLDTREE_URL"), token: String = OS.get_environment("JWT_TOKEN")
) -> WorldtreeResult:
	var fault: String = Socket.check(url, token)
	if url.is_empty() or token.is_empty():
		fault = "WORLDTREE_URL or JWT_TOKEN is not set; a game server is started by worldtree, " \
			+ "so name this program in a build's command and join a world"
	elif not is_inside_tree():
		fault = "add the WorldtreeServer to the scene tree first"
	elif _socket != null:
		fault = "link was called twice; it redials by itself"
	if not fault.is_empty():
		return WorldtreeResult.failure("invalid", fault)
	_url = url
	_socket = Socket.new(url, "/v1/link", token, Requests.MAX_FRAME)
	_socket.opened.connect(_send_roster.bind("hello"))
	_socket.received.connect(_on_received)
	_socket.dropped.connect(_on_dropped)
	await _started_or_ended
	return WorldtreeResult.success(start) if _ended == null else _ended


## Says that the map is loaded and the ports are open. No ticket is issued before it.
func mark_ready() -> void:
	_is_ready = true
	_ready_due = true


## Spends a ticket. Its holder is in the roster until [method leave], even if they have gone by now.
## On "bad_ticket" the player should join again: a dropped link can spend a good ticket too.
func admit(ticket: String) -> WorldtreeVisit:
	var request: Requests.Request = _requests.add({"type": "admit", "ticket": ticket})
	request.deadline = Time.get_ticks_msec() + int(admit_timeout * 1000.0)
	var visit: WorldtreeVisit = WorldtreeVisit.new(await request.wait())
	if visit.ok: # This runs before the link reads on, so an eviction that follows finds the visit.
		_visits[_key_of(visit.player, visit.number)] = visit
	return visit


## Returns once the save is committed, or with "stale_visit" if the visit has ended.
## A visit's saves and its leave take effect in the order of the calls, awaited or not.
## [param summary] is what a selection screen shows of a realm's character.
func save_player(
	visit: WorldtreeVisit, data: Variant, position: Variant = null, summary: Variant = null
) -> WorldtreeResult:
	if data == null:
		return WorldtreeResult.failure("invalid", "a player's save needs data")
	var part: Dictionary = player_part(visit, data, position, summary)
	return await _requests.add({"type": "save"}.merged(part), [_lane_of(part)]).wait()


## Saves the player, ends the visit and frees the seat. What is null stays as it was saved.
## [param reconnect] holds the seat for a player whose connection dropped.
## After any refusal but "stale_visit" the visit is still open: correct the data and call again.
func leave(
	visit: WorldtreeVisit, data: Variant = null, position: Variant = null, reconnect: bool = false,
	summary: Variant = null
) -> WorldtreeResult:
	var message: Dictionary = {"type": "leave", "player": visit.player, "visit": visit.number, "reconnect": reconnect}
	var key: String = _key_of(visit.player, visit.number)
	var result: WorldtreeResult = await _requests.add(_with(message, data, position, summary), [key]).wait()
	if result.ok or result.code == "stale_visit":
		_visits.erase(key) # Not sooner: the manager closes a visit that a roster leaves out.
	return result


## Reads a save. [param scope] is "world" or "zone".
func load_save(scope: String, key: String) -> WorldtreeSave:
	return WorldtreeSave.new(await _requests.add({"type": "load", "scope": scope, "key": key}).wait())


## Replaces a revision of a save (0 for the first), and returns the new one once it is committed.
## On "conflict" load, merge and write again, in a way that is safe to repeat.
func write_save(scope: String, key: String, revision: int, data: Variant) -> WorldtreeSave:
	var part: Dictionary = shared_part(scope, key, revision, data)
	var request: Requests.Request = _requests.add({"type": "save"}.merged(part), [_lane_of(part)])
	var result: WorldtreeResult = await request.wait()
	if result.code != "conflict" or not request.unsure:
		return WorldtreeSave.new(result)
	# The conflict may be with an earlier attempt, whose answer was lost.
	var current: WorldtreeSave = await load_save(scope, key)
	var json: Json = Json.new()
	if not current.ok:
		return current
	if current.revision > revision and json.encode(current.data) == json.encode(Json.parse(request.frame).data):
		return current
	return WorldtreeSave.new(result)


## [method load_save] for a binary save, whose [code]data[/code] is a PackedByteArray.
func load_bytes(scope: String, key: String) -> WorldtreeSave:
	return WorldtreeSave.new(await _transfer(scope, key).download())


## [method write_save] for a binary save, with the bytes as they are at the call.
func write_bytes(scope: String, key: String, revision: int, bytes: PackedByteArray) -> WorldtreeSave:
	var transfer: Transfer = _transfer(scope, key)
	var sent: PackedByteArray = bytes.duplicate()
	_uploads += 1
	var result: WorldtreeResult = await transfer.upload(revision, sent)
	if result.code == "conflict" and transfer.unsure: # It may be with an earlier attempt, whose answer was lost.
		var current: WorldtreeSave = await load_save(scope, key)
		if not current.ok or (current.revision > revision and current.body.get("sha256") == Transfer.sum_of(sent)):
			result = current
	_uploads -= 1
	return WorldtreeSave.new(result)


## Makes a part for [method commit]: what [method save_player] would write.
static func player_part(
	visit: WorldtreeVisit, data: Variant, position: Variant = null, summary: Variant = null
) -> Dictionary:
	return _with({"scope": "player", "key": visit.player, "visit": visit.number}, data, position, summary)


## Makes a part for [method commit]: what [method write_save] would write.
static func shared_part(scope: String, key: String, revision: int, data: Variant) -> Dictionary:
	return {"scope": scope, "key": key, "revision": revision, "data": data}


## Writes all of some saves or none. The body has their new [code]revisions[/code], or the [code]field[/code] at fault.
## It takes its turn among the writes of each save, and takes effect once however often the link drops.
## Change the game's own state only when it has succeeded, and build no other save of these players meanwhile.
func commit(parts: Array[Dictionary]) -> WorldtreeResult:
	return await _requests.add({"type": "commit", "saves": parts}, PackedStringArray(parts.map(_lane_of))).wait()


## Has [signal message_received] emitted for a topic. [param scope] is "world" or "realm".
## It lasts through dropped links, but what is published meanwhile is lost.
func subscribe(scope: String, topic: String) -> WorldtreeResult:
	var message: Dictionary = {"type": "subscribe", "scope": scope, "topic": topic}
	var result: WorldtreeResult = await _requests.add(message.duplicate()).wait()
	if result.ok:
		_topics[scope + "/" + topic] = message
	return result


func unsubscribe(scope: String, topic: String) -> WorldtreeResult:
	_topics.erase(scope + "/" + topic)
	return await _requests.add({"type": "unsubscribe", "scope": scope, "topic": topic}).wait()


## Sends data to a topic's other subscribers. It is never sent twice: without a link the code is "unavailable".
func publish(scope: String, topic: String, data: Variant) -> WorldtreeResult:
	if not _linked and _ended == null:
		return Requests.link_down()
	var request: Requests.Request = _requests.add({"type": "publish", "scope": scope, "topic": topic, "data": data})
	request.once = true
	return await request.wait()


## Seats players together in another zone. Save them first; then hand each their ticket, and call
## [method leave]. If [param wait] seconds pass they stay here, and the code is the reason, such as "full".
func travel(visits: Array[WorldtreeVisit], zone: String, position: Variant = null, wait: float = 30.0) -> WorldtreeSeat:
	return await _travel(visits, _with({"zone": zone, "wait": wait}, null, position))


## Like [method travel], to another world of the realm, by its id or code.
## [param options] may have zone, position, password and wait.
func travel_to_world(visits: Array[WorldtreeVisit], proxy: String, options: Dictionary = {}) -> WorldtreeSeat:
	for key: Variant in options:
		if key not in ["zone", "position", "password", "wait"]:
			var why: String = "a travel has no option %s; use zone, position, password or wait" % [key]
			return WorldtreeSeat.new(WorldtreeResult.failure("invalid", why))
	return await _travel(visits, options.merged({"proxy": proxy}))


## Ends the instance, once every save and leave that is under way has been answered.
func done(reason: String = "") -> WorldtreeResult:
	while _uploads > 0:
		await get_tree().process_frame
	var request: Requests.Request = _requests.add({"type": "done", "reason": reason})
	request.last = true
	var result: WorldtreeResult = await request.wait()
	return WorldtreeResult.success() if result.code == "instance_over" else result


static func _key_of(player: String, number: int) -> String:
	return "%d %s" % [number, player]


static func _lane_of(part: Dictionary) -> String:
	if part.has("visit"):
		return _key_of(part.key, part.visit)
	return "%s/%s" % [part.get("scope"), part.get("key")]


static func _with(message: Dictionary, data: Variant, position: Variant, summary: Variant = null) -> Dictionary:
	if data != null:
		message["data"] = data
	if position != null:
		message["position"] = position
	if summary != null:
		message["summary"] = summary
	return message


func _transfer(scope: String, key: String) -> Transfer:
	if _socket == null:
		var unlinked: WorldtreeResult = WorldtreeResult.failure("invalid", "call link first")
		return Transfer.new(self, "", "", scope, key, func() -> WorldtreeResult: return unlinked)
	return Transfer.new(self, _url, _socket.token, scope, key, func() -> WorldtreeResult: return _ended)


func _travel(visits: Array[WorldtreeVisit], trip: Dictionary) -> WorldtreeSeat:
	var players: PackedStringArray = []
	for visit: WorldtreeVisit in visits:
		players.append(visit.player)
	return WorldtreeSeat.new(await _requests.add({"type": "travel", "players": players}.merged(trip)).wait())


func _on_heartbeat_time() -> void:
	_heartbeat_at = Time.get_ticks_msec() + _heartbeat_msec
	_unanswered += 1
	_heartbeat_due = true
	_ready_due = _ready_due or _ready_refused
	_ready_refused = false
	if _unanswered > _MAX_UNANSWERED:
		_socket.drop("three heartbeats went unanswered")


func _flush() -> void:
	if _ready_due and _socket.has_room():
		_ready_due = false
		_socket.send('{"type":"ready","id":"ready"}'.to_utf8_buffer())
	if _heartbeat_due and _socket.has_room():
		_heartbeat_due = false
		_send_roster("heartbeat")
	_requests.flush(_socket)


func _send_roster(type: String) -> void:
	var players: Array[Dictionary] = []
	for visit: WorldtreeVisit in _visits.values():
		players.append({"player": visit.player, "visit": visit.number})
	_socket.send(Json.new().encode({"type": type, "players": players, "joinable": joinable}).to_utf8_buffer())


func _on_received(message: Dictionary) -> void:
	if _requests.answer(message):
		return
	match message.get("type"): # A newer manager may send other types.
		"start":
			_on_start(message)
		"heartbeat":
			_unanswered = 0
		"evict":
			_on_evict(message.player, int(message.visit), message.get("reason", ""))
		"drain" when not _drained:
			_drained = true
			draining.emit(message.get("reason", ""), int(message.get("seconds", 0)))
		"changed":
			changed.emit(message.scope, message.key, int(message.revision))
		"message":
			message_received.emit(message)
		"announce":
			announced.emit(message.message, message.get("from", ""))
		"settings":
			start.proxy["settings"] = message.settings if message.settings != null else {}
			settings_changed.emit(start.proxy.settings)
		"command":
			commanded.emit(message.line, message.from)
		"assign":
			push_warning("worldtree: this addon runs one instance in a process; set instances_per_container to 1")
		"error":
			_on_error(message)


func _on_start(message: Dictionary) -> void:
	var again: bool = not start.is_empty()
	start = message
	start["max_players"] = int(start.get("max_players", 0))
	_socket.clear_deadline()
	_linked = true
	_lost = false
	_unanswered = 0
	_ready_due = _is_ready
	_heartbeat_due = _heartbeat_due or again
	_heartbeat_msec = maxi(start.get("heartbeat_seconds", 0), 1) * 1000
	_heartbeat_at = Time.get_ticks_msec() + _heartbeat_msec
	for subscription: Dictionary in _topics.values():
		_socket.send(Json.new().encode(subscription).to_utf8_buffer())
	if again:
		relinked.emit()
	else:
		_started_or_ended.emit()


func _on_evict(player: String, number: int, reason: String) -> void:
	var visit: WorldtreeVisit = _visits.get(_key_of(player, number))
	if visit == null: # The game never saw this admission, or has sent its leave. Another may be waiting for it.
		_requests.add({"type": "leave", "player": player, "visit": number}, [_key_of(player, number)])
	elif not visit.evicted:
		visit.evicted = true
		evicted.emit(visit, reason)


func _on_error(message: Dictionary) -> void:
	var why: String = "%s: %s" % [message.code, message.get("detail", "")]
	if message.code == "instance_over":
		_socket.drop(why, _CLOSE_OVER)
	elif not _linked:
		_socket.drop(why, _CLOSE_UNAUTHENTICATED if message.code == "unauthenticated" else -1)
	else:
		_ready_refused = _ready_refused or (message.get("id") is String and message.code == "unavailable")
		push_warning("worldtree refused a message: " + why)


func _on_dropped(code: int, why: String) -> void:
	_linked = false
	_requests.mark_unsent()
	if code == _CLOSE_OVER:
		_end(WorldtreeResult.failure("instance_over", "this instance is over; the game should exit"))
		over.emit()
	elif code == _CLOSE_UNAUTHENTICATED and start.is_empty():
		var remedy: String = "use the token that this instance was given"
		_end(WorldtreeResult.failure("unauthenticated", "the manager refused JWT_TOKEN; " + remedy))
	elif not _lost:
		_lost = true
		push_warning("the link to worldtree is down, and is being redialled: " + why)
		link_lost.emit(why)


func _end(why: WorldtreeResult) -> void:
	_ended = why
	_requests.end(why)
	_started_or_ended.emit()
