extends Node
## A player with no window, who takes the steps on the command line and prints what happens.

const Talk := preload("talk.gd")

const USAGE: String = """Give steps after --, such as: -- list join=mine dig travel=depths dig leave
  list           list the worlds         dig           dig for gold
  join=WORLD     join a world            travel=ZONE   go to another zone
  quick=PROFILE  join any open world     listen        wait for an announcement
  host=N         gather a party of N     stay          stay until sent away
  lead=WORLD     join with that party    leave         leave the world
  follow=CODE    join a party, and go where it goes
  enter=HOST,PORT,TICKET  use a ticket from elsewhere
WORLDTREE_URL names the manager. Without WORLDTREE_TOKEN you are a new guest."""

## What the server has said and no step has read, each as [what, details].
var _inbox: Array[Array]
var _ticket: String

@onready var _worldtree: WorldtreeClient = $WorldtreeClient
@onready var _talk: Talk = $Talk
@onready var _network: SceneMultiplayer = multiplayer


func _ready() -> void:
	if OS.has_environment("WORLDTREE_URL"):
		_worldtree.url = OS.get_environment("WORLDTREE_URL")
	_worldtree.token = OS.get_environment("WORLDTREE_TOKEN")
	_worldtree.queued.connect(func(position: int, reason: String, _detail: String) -> void:
		print("queued: %d, %s" % [position, reason]))
	_talk.told.connect(func(what: String, details: Dictionary) -> void: _inbox.append([what, details]))
	_network.auth_timeout = 15.0 # Godot's 3 s is less than an admission may take.
	_network.auth_callback = _on_verdict
	_network.peer_authenticating.connect(func(peer: int) -> void: _network.send_auth(peer, _ticket.to_utf8_buffer()))
	_network.peer_authentication_failed.connect(_on_lost.unbind(1))
	_network.connection_failed.connect(_on_lost)
	_network.server_disconnected.connect(_on_lost)

	var steps: PackedStringArray = OS.get_cmdline_user_args()
	var result: WorldtreeResult = WorldtreeResult.success()
	if steps.is_empty():
		result = WorldtreeResult.failure("invalid", USAGE)
	elif _worldtree.token.is_empty() and not steps[0].begins_with("enter="):
		result = await _worldtree.sign_in_as_guest()
	for step: String in steps:
		if result.ok:
			result = await _take(step.get_slice("=", 0), step.get_slice("=", 1))
	if not result.ok:
		printerr(result)
	_network.multiplayer_peer.close()
	get_tree().quit(0 if result.ok else 1)


func _take(step: String, argument: String) -> WorldtreeResult:
	if step in ["dig", "travel", "listen", "stay", "leave"] and _network.get_peers().is_empty() and _inbox.is_empty():
		return WorldtreeResult.failure("invalid", "join a world before you " + step)
	match step:
		"list":
			var page: WorldtreePage = await _worldtree.list_proxies()
			for proxy: Dictionary in page.proxies:
				print("{code}: {name}, {state}, {players} playing".format(proxy))
			return page
		"join", "lead":
			return await _play(_worldtree.join.bind(argument, {"party": step == "lead"}))
		"quick":
			return await _play(_worldtree.quick_play.bind(argument))
		"host":
			return await _host(argument.to_int())
		"follow":
			return await _follow(argument)
		"enter":
			var port: int = argument.get_slice(",", 1).to_int()
			return await _enter(argument.get_slice(",", 0), port, argument.get_slice(",", 2))
		"dig":
			_talk.ask.rpc_id(1, "dig", "")
			return await _hear("dug", "gold: {gold}")
		"travel":
			_talk.ask.rpc_id(1, "travel", argument)
			var go: WorldtreeResult = await _hear("go", "travelling")
			return await _enter(go.body.host, go.body.port, go.body.ticket) if go.ok else go
		"listen":
			return await _hear("news", "news: {message}")
		"leave", "stay":
			if step == "leave":
				_talk.ask.rpc_id(1, "leave", "")
			return await _hear("bye", "bye: {why}")
	return WorldtreeResult.failure("invalid", USAGE)


func _play(join: Callable) -> WorldtreeResult:
	var result: WorldtreeResult
	for _attempt: int in 3:
		var seat: WorldtreeSeat = await join.call()
		result = await _enter(seat.host, seat.ports["game"], seat.ticket) if seat.ok else seat
		if result.code != "bad_ticket": # A good ticket can be lost, and the remedy is to join again.
			break
	return result


func _host(size: int) -> WorldtreeResult:
	_worldtree.show_worlds([])
	_worldtree.watch()
	await _worldtree.resynced
	var party: WorldtreeParty = await _worldtree.create_party()
	if party.ok:
		print("party: ", party.join_code)
	while party.ok and party.members.size() < size:
		party = await _worldtree.party_changed
	return party


func _follow(join_code: String) -> WorldtreeResult:
	var seats: Array[WorldtreeSeat] = []
	_worldtree.seated.connect(seats.append) # The seat may come before join_party has returned.
	_worldtree.show_worlds([])
	_worldtree.watch()
	await _worldtree.resynced
	var party: WorldtreeParty = await _worldtree.join_party(join_code)
	if not party.ok:
		return party
	print("following ", party.leader)
	if seats.is_empty():
		await _worldtree.seated
	return await _enter(seats[0].host, seats[0].ports["game"], seats[0].ticket)


func _enter(host: String, port: int, ticket: String) -> WorldtreeResult:
	_network.multiplayer_peer.close()
	var enet: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
	if enet.create_client(host, port) != OK:
		return WorldtreeResult.failure("unreachable", "cannot connect to %s:%d" % [host, port])
	_ticket = ticket
	_network.multiplayer_peer = enet
	_inbox.clear()
	return await _hear("welcome", "{player} is in {zone}, with {gold} gold and {holes} holes")


func _on_verdict(peer: int, verdict: PackedByteArray) -> void:
	if verdict.get_string_from_utf8() == "ok":
		_network.complete_auth(peer)
	else:
		_inbox.append([verdict.get_string_from_utf8(), {"why": "the server turned the ticket down"}])


func _on_lost() -> void:
	_inbox.append(["disconnected", {"why": "the connection to the server ended"}])


## Waits for the server to say something, and prints it. Anything else but news is a failure.
func _hear(wanted: String, line: String) -> WorldtreeResult:
	while _inbox.is_empty():
		await get_tree().process_frame
	var what: String = _inbox[0][0]
	var details: Dictionary = _inbox.pop_front()[1]
	if what == wanted:
		print(line.format(details))
		return WorldtreeResult.success(details)
	if what == "news":
		print("news: {message}".format(details))
		return await _hear(wanted, line)
	return WorldtreeResult.failure(what, details.get("why", "that was not expected"))
