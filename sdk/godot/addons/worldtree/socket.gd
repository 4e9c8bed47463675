extends RefCounted
## A WebSocket to the manager that dials again whenever it drops. Its owner polls it.

signal opened
signal received(message: Dictionary)
## A dial failed or the socket dropped. [param code] is the close code, or -1.
signal dropped(code: int, why: String)

const Json := preload("json.gd")

const OPEN_TIMEOUT_MSEC: int = 10_000
const FIRST_RETRY_MSEC: int = 50
const LAST_RETRY_MSEC: int = 3000
## The back-off starts again only after a socket that lasted this long.
const STEADY_MSEC: int = 1000

var token: String

var _url: String
var _buffer_size: int
var _peer: WebSocketPeer
var _open: bool
var _with_header: bool
var _failures: int
var _dial_at: int
var _opened_at: int
## When to give up on a socket that has had no answer, or that never finishes closing.
var _deadline: int


## Says what is wrong with a manager's URL and a token, or nothing.
static func check(url: String, bearer: String) -> String:
	if RegEx.create_from_string(r"^https?://[^\s/?#@]+(/[^\s?#]*)?\z").search(url) == null:
		return "the manager's URL must have the form http://host:port or https://host/prefix"
	if RegEx.create_from_string("[^!-~]").search(bearer) != null:
		return "the token has a space or a character that no token has; give the JWT alone"
	return ""


## Backs off with jitter, so that a restarted manager does not get everybody at once.
static func pause_msec(failures: int) -> int:
	return int(mini(FIRST_RETRY_MSEC << mini(failures, 10), LAST_RETRY_MSEC) * (1.0 + jitter()) / 2.0)


## Returns 0 to 1. A game that seeds the global generator must neither disturb this nor be disturbed.
static func jitter() -> float:
	return RandomNumberGenerator.new().randf()


func _init(manager_url: String, path: String, bearer: String, buffer_size: int) -> void:
	_url = "ws" + manager_url.trim_prefix("http").rstrip("/") + path
	token = bearer
	_buffer_size = buffer_size


func poll() -> void:
	if _peer == null:
		if Time.get_ticks_msec() >= _dial_at:
			_dial()
		return
	var peer: WebSocketPeer = _peer # A listener may drop it.
	peer.poll()
	if not _open and peer.get_ready_state() == WebSocketPeer.STATE_OPEN:
		_open = true
		_opened_at = Time.get_ticks_msec()
		_deadline = _opened_at + OPEN_TIMEOUT_MSEC
		authenticate()
		opened.emit()
	while peer == _peer and peer.get_available_packet_count() > 0:
		received.emit(Json.parse(peer.get_packet()))
	if peer != _peer:
		return
	if peer.get_ready_state() == WebSocketPeer.STATE_CLOSED:
		var code: int = peer.get_close_code()
		drop("it closed with the code %d" % code if _open else "the dial failed", code)
	elif _deadline == 0 and peer.get_ready_state() == WebSocketPeer.STATE_CLOSING:
		_deadline = Time.get_ticks_msec() + OPEN_TIMEOUT_MSEC
	elif _deadline != 0 and Time.get_ticks_msec() > _deadline:
		drop("the manager did not answer in time")


## Says that the manager has answered, so the socket may stay.
func clear_deadline() -> void:
	_deadline = 0


func authenticate() -> void:
	if not token.is_empty():
		send(JSON.stringify({"type": "auth", "token": token}).to_utf8_buffer())


## Whether the network has taken all that was sent. Godot discards what does not fit its buffer.
func has_room() -> bool:
	return _is_open() and _peer.get_current_outbound_buffered_amount() == 0


func send(frame: PackedByteArray) -> void:
	if _is_open():
		_peer.send(frame, WebSocketPeer.WRITE_MODE_TEXT) # A failure closes it, which the next poll sees.


## Closes the socket, to dial again after a pause.
func drop(why: String, code: int = -1) -> void:
	if _open and Time.get_ticks_msec() - _opened_at > STEADY_MSEC:
		_failures = 0
	# Godot hides the status of a refused handshake, so the token goes in a message, whose refusal has
	# a close code. But a busy manager sheds anonymous handshakes first, so failed dials try both ways.
	_with_header = not _open and not _with_header
	_dial_at = Time.get_ticks_msec() + pause_msec(_failures)
	_failures += 1
	close()
	dropped.emit(code, why)


func close() -> void:
	if _peer != null:
		_peer.close(-1)
	_peer = null
	_open = false


func _is_open() -> bool:
	return _open and _peer.get_ready_state() == WebSocketPeer.STATE_OPEN


func _dial() -> void:
	_peer = WebSocketPeer.new()
	_peer.inbound_buffer_size = _buffer_size
	_peer.outbound_buffer_size = _buffer_size
	if _with_header and not token.is_empty():
		_peer.handshake_headers = ["Authorization: Bearer " + token]
	_deadline = Time.get_ticks_msec() + OPEN_TIMEOUT_MSEC
	if _peer.connect_to_url(_url) != OK:
		drop("the dial failed")
