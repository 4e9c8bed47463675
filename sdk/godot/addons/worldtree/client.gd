class_name WorldtreeClient
extends Node
## The player's half: lists worlds, joins them, and keeps parties and characters.
##
## Calls that are safe to repeat are tried a few times before they fail.

## A join is waiting, and its place or reason has changed. [param position] 1 is next. During an
## outage or a rate limit it is 0, and the reason is "unavailable" or "rate_limited".
signal queued(position: int, reason: String, detail: String)
## After [method watch]: the player's party has changed.
signal party_changed(party: WorldtreeParty)
## After [method watch]: the player has a seat, as when their party's leader has joined a world.
signal seated(seat: WorldtreeSeat)
## After [method watch]: events flow from now on, but some may have been missed. Read again what you show.
signal resynced
## After [method watch]: every event, as the manager sent it.
signal event_received(event: Dictionary)

signal _frame

const Call := preload("call.gd")
const Socket := preload("socket.gd")

const _MAX_PAGE: int = 200
const _EVENT_BUFFER: int = 1 << 20
# A join's waits are short, so that progress shows. A seat that comes ends a wait at once.
const _FIRST_WAIT: float = 0.25
const _SEAT_WAIT: float = 2.0
## The longest that a queued player may go without a call.
const _KEEP_PLACE: float = 10.0
const _GIVE_UP_TIMEOUT: float = 3.0

## The manager's URL. It may have a path prefix.
@export var url: String = "http://127.0.0.1:7400"

## The player's token, or empty to browse without one. Setting it renews that of [method watch].
var token: String:
	set(value):
		token = value
		if _events != null:
			_events.token = value
			_events.authenticate()

var _joining: Call
var _events: Socket
var _shown: Variant = null


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS # A paused game must keep its place in a queue.


func _process(_delta: float) -> void:
	if _events != null:
		_events.poll()
	_frame.emit()


## Makes a new player and sets [member token]. Keep the token: it is the guest's only key to their saves.
func sign_in_as_guest() -> WorldtreeResult:
	return _use_token(await request(HTTPClient.METHOD_POST, "/v1/guest"))


## Sets [member token] to a new one for the same guest. Keep it in place of the old one. A failure changes nothing.
func renew_guest() -> WorldtreeResult:
	return _use_token(await request(HTTPClient.METHOD_POST, "/v1/guest/renew"))


## Lists up to [param limit] worlds, reading on past the manager's short and empty pages.
## [param filter] has the keys of GET /v1/proxies, such as [code]{"q": "mine", "has_room": true}[/code].
func list_proxies(filter: Dictionary = {}, limit: int = 50, cursor: String = "") -> WorldtreePage:
	if limit < 1:
		return WorldtreePage.new(WorldtreeResult.failure("invalid", "limit must be 1 or more"))
	var query: String = ""
	for key: Variant in filter:
		query += "&%s=%s" % [str(key).uri_encode(), str(filter[key]).uri_encode()]
	var page: WorldtreePage = WorldtreePage.new()
	while page.proxies.size() < limit:
		var path: String = "/v1/proxies?limit=%d%s" % [mini(limit - page.proxies.size(), _MAX_PAGE), query]
		if not cursor.is_empty():
			path += "&cursor=" + cursor.uri_encode()
		var result: WorldtreeResult = await request(HTTPClient.METHOD_GET, path)
		if not result.ok:
			return WorldtreePage.new(result)
		for proxy: Dictionary in result.body.get("items", []):
			for count: String in ["players", "max_players"]:
				if proxy.get(count) != null:
					proxy[count] = int(proxy[count])
			page.proxies.append(proxy)
		if result.body.get("next_cursor") == null:
			return page
		if result.body.next_cursor == cursor:
			var remedy: String = "check that no cache in front of the manager ignores the query"
			return WorldtreePage.new(WorldtreeResult.failure("internal", "the list does not move on; " + remedy))
		cursor = result.body.next_cursor
	page.next_cursor = cursor
	return page


## Creates a world from [code]{"name": …, "profile": …}[/code] and more. The body is the new proxy.
func create_proxy(proxy: Dictionary) -> WorldtreeResult:
	return await _create("/v1/proxies", proxy)


## Joins a world, by id or code, until the player has a seat, is refused, or [method cancel_join] is
## called. It outlasts rate limits, outages and restarts, but not a manager that never answered.
## [param options] may have password, zone, character, party, with and version.
func join(proxy: String, options: Dictionary = {}) -> WorldtreeSeat:
	return await _seat(Call.route(["proxies", proxy, "join"]), options.duplicate(true), proxy)


## Like [method join], for the best open world of a profile. [param options] may have mode, pings, party and character.
func quick_play(profile: String, options: Dictionary = {}) -> WorldtreeSeat:
	return await _seat("/v1/quickplay", options.duplicate(true).merged({"profile": profile}, true), "")


## Has the join that is under way give up its place, and return "cancelled".
func cancel_join() -> void:
	if _joining != null:
		_joining.cancelled = true


## Gives up a seat that the player will not use.
func give_up(proxy: String) -> WorldtreeResult:
	return await request(HTTPClient.METHOD_DELETE, Call.route(["proxies", proxy, "join"]))


## Starts a party, leaving any other.
func create_party() -> WorldtreeParty:
	return WorldtreeParty.new(await _create("/v1/parties", null))


## Reads the player's party. The code is "not_found" if they are in none.
func get_party() -> WorldtreeParty:
	return WorldtreeParty.new(await request(HTTPClient.METHOD_GET, "/v1/party"))


## Joins a party, leaving any other.
func join_party(join_code: String) -> WorldtreeParty:
	return WorldtreeParty.new(await request(HTTPClient.METHOD_POST, Call.route(["parties", join_code, "join"])))


func leave_party() -> WorldtreeResult:
	return await request(HTTPClient.METHOD_DELETE, "/v1/party")


## Removes a member, which changes the party's code. It is for the leader.
func kick_from_party(player: String) -> WorldtreeResult:
	return await request(HTTPClient.METHOD_DELETE, Call.route(["party", "members", player]))


## Lists the player's characters in a realm, by name, in the body's [code]items[/code].
func list_characters(realm: String) -> WorldtreeResult:
	var path: String = "/v1/characters?limit=%d&realm=%s" % [_MAX_PAGE, realm.uri_encode()]
	return await request(HTTPClient.METHOD_GET, path)


## The body is the new character. It is tried once, since its own first attempt would have taken the name.
func create_character(realm: String, character_name: String) -> WorldtreeResult:
	return await _new_call().send(HTTPClient.METHOD_POST, "/v1/characters", {"realm": realm, "name": character_name})


## Renames a character that is offline.
func rename_character(id: String, character_name: String) -> WorldtreeResult:
	return await request(HTTPClient.METHOD_PATCH, Call.route(["characters", id]), {"name": character_name})


## Deletes a character that is offline, with its saves.
func delete_character(id: String) -> WorldtreeResult:
	return await request(HTTPClient.METHOD_DELETE, Call.route(["characters", id]))


## Calls any route that is safe to repeat. [param path] starts with "/v1", and is already escaped.
func request(method: HTTPClient.Method, path: String, body: Variant = null) -> WorldtreeResult:
	return await _new_call().repeat(method, path, body)


## Opens the stream of events, and keeps it open until [method unwatch].
func watch() -> WorldtreeResult:
	var fault: String = Socket.check(url, token)
	if not fault.is_empty():
		return WorldtreeResult.failure("invalid", fault)
	if _events == null:
		_events = Socket.new(url, "/v1/events", token, _EVENT_BUFFER)
		_events.received.connect(_on_event)
	return WorldtreeResult.success()


## Narrows the events about worlds to those with these ids, at most 200. With null it widens them to all.
func show_worlds(ids: Variant) -> void:
	_shown = ids
	if _events != null:
		_events.send(JSON.stringify({"type": "watch", "proxies": ids}).to_utf8_buffer())


func unwatch() -> void:
	if _events != null:
		_events.close()
	_events = null


func _new_call() -> Call:
	return Call.new(self, _frame)


func _create(path: String, body: Variant) -> WorldtreeResult:
	var creating: Call = _new_call()
	creating.headers.append("Idempotency-Key: " + Crypto.new().generate_random_bytes(16).hex_encode())
	return await creating.repeat(HTTPClient.METHOD_POST, path, body)


func _seat(path: String, body: Dictionary, proxy: String) -> WorldtreeSeat:
	if _joining != null:
		var why: String = "a join is under way; call cancel_join, and wait for it to return"
		return WorldtreeSeat.new(WorldtreeResult.failure("conflict", why))
	_joining = _new_call()
	var result: WorldtreeResult
	var wait: float = _FIRST_WAIT
	var answered: bool = false
	var has_place: bool = false
	var failures: int = 0
	var shown: Array = []
	while not _joining.cancelled:
		var asked: int = Time.get_ticks_msec()
		result = await _joining.send(HTTPClient.METHOD_POST, "%s?wait=%dms" % [path, int(wait * 1000.0)], body)
		proxy = result.body.get("proxy_id", proxy)
		answered = answered or result.code != "unreachable"
		var progress: Array
		var delay: float
		if result.ok and result.body.get("status") == "queued" and not _joining.cancelled:
			has_place = true
			failures = 0
			var place: Dictionary = result.body
			progress = [int(place.get("position", 0)), place.get("reason", ""), place.get("detail", "")]
			# A stopping or busy manager cuts waits short.
			delay = maxf(_FIRST_WAIT - (Time.get_ticks_msec() - asked) / 1000.0, _joining.retry_after)
		elif Call.is_transient(result) and (answered or failures + 1 < Call.ATTEMPTS) and not _joining.cancelled:
			failures += 1
			progress = [0, "rate_limited" if result.code == "rate_limited" else "unavailable", result.detail]
			delay = _joining.pause(failures)
		else:
			break
		if progress != shown:
			shown = progress
			queued.emit(progress[0], progress[1], progress[2])
		await _joining.sleep(minf(delay, _KEEP_PLACE) if has_place else delay)
		wait = _SEAT_WAIT
	if _joining.cancelled:
		result = WorldtreeResult.failure("cancelled", "the join was cancelled")
		if not proxy.is_empty(): # If this call fails, the place lapses by itself.
			var release: Call = _new_call()
			release.timeout = _GIVE_UP_TIMEOUT
			await release.send(HTTPClient.METHOD_DELETE, Call.route(["proxies", proxy, "join"]))
	_joining = null
	return WorldtreeSeat.new(result)


func _on_event(event: Dictionary) -> void:
	_events.clear_deadline()
	match event.get("type"):
		"hello" when token.is_empty() or event.has("player"):
			if _shown != null:
				show_worlds(_shown)
			resynced.emit()
		"resync":
			resynced.emit()
		"party":
			party_changed.emit(WorldtreeParty.new(WorldtreeResult.success(event.get("party", {}))))
		"ticket":
			seated.emit(WorldtreeSeat.new(WorldtreeResult.success(event)))
	event_received.emit(event)


func _use_token(guest: WorldtreeResult) -> WorldtreeResult:
	if guest.ok:
		token = guest.body.get("token", "")
	return guest
