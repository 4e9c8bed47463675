extends Node
## A dedicated server in which players dig for gold. worldtree starts one for each zone.

const Talk := preload("talk.gd")


class Miner:
	var visit: WorldtreeVisit
	var gold: int
	var busy: bool

	func data() -> Dictionary:
		return {"gold": gold}


var _enet: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
var _miners: Dictionary[int, Miner]
## The peers that have shown a ticket. Each may show one.
var _shown: Dictionary[int, bool]
var _holes: int
var _revision: int
var _closing: bool

@onready var _worldtree: WorldtreeServer = $WorldtreeServer
@onready var _talk: Talk = $Talk
@onready var _network: SceneMultiplayer = multiplayer


func _ready() -> void:
	_worldtree.evicted.connect(_on_evicted)
	_worldtree.draining.connect(_on_draining)
	_worldtree.announced.connect(_on_announced)
	_worldtree.relinked.connect(func() -> void: print("linked again"))
	_worldtree.over.connect(get_tree().quit)
	_talk.asked.connect(_on_asked)

	var result: WorldtreeResult = await _worldtree.link()
	if result.ok:
		result = await _load_zone()
	if result.ok:
		result = _listen()
	if result.ok:
		_worldtree.mark_ready()
	elif result.code != "instance_over":
		printerr(result)
		get_tree().quit(1)


func _load_zone() -> WorldtreeResult:
	var save: WorldtreeSave = await _worldtree.load_save("zone", _worldtree.start.zone)
	_revision = save.revision
	_holes = 0 if save.data == null else int(save.data["holes"])
	return save


func _listen() -> WorldtreeResult:
	_enet.set_bind_ip(WorldtreeServer.bind_address())
	var peers: int = _worldtree.start.max_players + 32 # with room for those that have yet to show a ticket
	if WorldtreeServer.port() == 0 or _enet.create_server(WorldtreeServer.port(), peers) != OK:
		return WorldtreeResult.failure("invalid", "cannot listen on PORT_GAME")
	_network.server_relay = false
	_network.auth_timeout = _worldtree.admit_timeout + 5.0 # Godot's 3 s is less than an admission may take.
	_network.auth_callback = _on_ticket
	_network.peer_connected.connect(_on_connected)
	_network.peer_disconnected.connect(_on_gone)
	_network.peer_authentication_failed.connect(_on_gone)
	_network.multiplayer_peer = _enet
	return WorldtreeResult.success()


func _on_ticket(peer: int, ticket: PackedByteArray) -> void:
	if _shown.has(peer):
		return
	_shown[peer] = true
	var visit: WorldtreeVisit = await _worldtree.admit(ticket.get_string_from_ascii())
	if not _shown.has(peer) or _closing: # They left while we asked, or we are leaving.
		if visit.ok:
			_worldtree.leave(visit, null, null, true)
		_disconnect(peer)
	elif not visit.ok:
		_network.send_auth(peer, visit.code.to_utf8_buffer())
		_disconnect(peer)
	else:
		var miner: Miner = Miner.new()
		miner.visit = visit
		miner.gold = 0 if visit.data == null else int(visit.data["gold"])
		_miners[peer] = miner
		_network.send_auth(peer, "ok".to_utf8_buffer())
		_network.complete_auth(peer)


func _on_connected(peer: int) -> void:
	if _miners.has(peer):
		var miner: Miner = _miners[peer]
		_tell(peer, "welcome", {
			"player": miner.visit.player, "zone": _worldtree.start.zone, "gold": miner.gold, "holes": _holes
		})


func _on_gone(peer: int) -> void:
	_shown.erase(peer)
	_remove(peer, true)


func _on_asked(peer: int, what: String, argument: String) -> void:
	var miner: Miner = _miners.get(peer)
	if miner == null or miner.busy:
		return
	miner.busy = true
	match what:
		"dig":
			await _dig(peer, miner)
		"travel":
			await _travel(peer, miner, argument)
		"leave":
			_dismiss(peer, "left")
	miner.busy = false


func _dig(peer: int, miner: Miner) -> void:
	miner.gold += 1
	_holes += 1
	var saved: WorldtreeResult = await _worldtree.save_player(miner.visit, miner.data())
	if saved.ok:
		_tell(peer, "dug", miner.data())
	else:
		_dismiss(peer, str(saved))


func _travel(peer: int, miner: Miner, zone: String) -> void:
	# Each dig was saved, so there is nothing to save first.
	var seat: WorldtreeSeat = await _worldtree.travel([miner.visit], zone)
	if seat.ok:
		_tell(peer, "go", {"host": seat.host, "port": seat.ports["game"], "ticket": seat.tickets[miner.visit.player]})
		_remove(peer, false)
	else:
		_tell(peer, "refused", {"why": str(seat)})


func _on_evicted(visit: WorldtreeVisit, reason: String) -> void:
	for peer: int in _miners.keys():
		if _miners[peer].visit == visit:
			_dismiss(peer, reason)


func _on_announced(message: String, _from: String) -> void:
	for peer: int in _miners:
		_tell(peer, "news", {"message": message})


func _on_draining(_reason: String, _seconds: int) -> void:
	_closing = true
	for peer: int in _miners.keys():
		_dismiss(peer, "the mine is closing")
	if _holes > 0: # Each zone has one shard, so nobody else writes this save.
		var zone: String = _worldtree.start.zone
		var saved: WorldtreeSave = await _worldtree.write_save("zone", zone, _revision, {"holes": _holes})
		if not saved.ok:
			push_error("the zone was not saved: %s" % saved)
	_worldtree.done("saved")


func _tell(peer: int, what: String, details: Dictionary) -> void:
	if _miners.has(peer) and peer in _network.get_peers():
		_talk.tell.rpc_id(peer, what, details)


func _dismiss(peer: int, why: String) -> void:
	_tell(peer, "bye", {"why": why})
	_remove(peer, false)


func _remove(peer: int, reconnect: bool) -> void:
	var miner: Miner = _miners.get(peer)
	if miner != null:
		_miners.erase(peer)
		_disconnect(peer)
		_worldtree.leave(miner.visit, miner.data(), null, reconnect)


func _disconnect(peer: int) -> void:
	if _shown.has(peer):
		_enet.get_peer(peer).peer_disconnect_later() # after what it has been told
