extends SceneTree
## The Godot SDK's driver. driver_test.go has the protocol.

@warning_ignore_start("unsafe_method_access")

const Json := preload("res://addons/worldtree/json.gd")

var server: WorldtreeServer = WorldtreeServer.new()
var client: WorldtreeClient = WorldtreeClient.new()
var control: StreamPeerTCP = StreamPeerTCP.new()
var unread: PackedByteArray
var visits: Dictionary[String, WorldtreeVisit]


func _initialize() -> void:
	root.add_child(server)
	root.add_child(client)
	client.queued.connect(func(position: int, reason: String, _detail: String) -> void: say(["-", "queued", position, reason]))
	server.evicted.connect(func(visit: WorldtreeVisit, reason: String) -> void: say(["-", "evicted", visit.player, reason]))
	server.draining.connect(func(_reason: String, _seconds: int) -> void: say(["-", "drain"]))
	server.changed.connect(func(_scope: String, key: String, revision: int) -> void: say(["-", "changed", key, revision]))
	server.message_received.connect(func(m: Dictionary) -> void: say(["-", "message", m.topic, Json.new().encode(m.data)]))
	server.announced.connect(func(message: String, _from: String) -> void: say(["-", "announce", message]))
	server.settings_changed.connect(func(settings: Dictionary) -> void: say(["-", "settings", Json.new().encode(settings)]))
	server.commanded.connect(func(line: String, _from: String) -> void: say(["-", "command", line]))
	server.relinked.connect(say.bind(["-", "relinked"]))
	server.over.connect(func() -> void:
		say(["-", "over"])
		quit())
	control.connect_to_host("127.0.0.1", OS.get_environment("CONTROL_PORT").to_int())
	await process_frame
	await server.link()
	control.set_no_delay(true)
	say(["-", "start", server.start.zone])
	server.mark_ready()


func _process(_delta: float) -> bool:
	control.poll()
	if control.get_status() == StreamPeerTCP.STATUS_CONNECTED and control.get_available_bytes() > 0:
		unread.append_array(control.get_data(control.get_available_bytes())[1])
	while unread.has(10):
		var end: int = unread.find(10)
		var words: PackedStringArray = unread.slice(0, end).get_string_from_utf8().split("\t")
		unread = unread.slice(end + 1)
		answer(words[0], words[1], words.slice(2))
	return false


func say(words: Array) -> void:
	control.put_data(("\t".join(words.map(func(word: Variant) -> String: return str(word))) + "\n").to_utf8_buffer())


func answer(id: String, name: String, a: PackedStringArray) -> void:
	var r: WorldtreeResult = await run(name, a)
	say([id, "ok"] + words_of(name, r) if r.ok else [id, r.code])


func words_of(name: String, r: Variant) -> Array:
	match name:
		"list": return r.proxies.map(func(proxy: Dictionary) -> String: return proxy.code)
		"join", "quick_play": return [r.ticket, r.channel, r.ports["game"]]
		"create_party", "join_party", "get_party" when not r.body.is_empty(): return [r.join_code] + Array(r.members)
		"characters": return r.body.items.map(func(character: Dictionary) -> String: return character.name)
		"create_character": return [r.body.id]
		"rename_character": return [r.body.name]
		"admit":
			visits[r.player] = r
			return [r.player, r.character, Json.new().encode(r.data)]
		"load": return [r.revision, Json.new().encode(r.data)]
		"load_bytes": return [r.revision, r.data.hex_encode()]
		"save", "save_bytes": return [r.revision]
		"commit": return r.body.revisions.map(func(revision: float) -> int: return int(revision))
		"travel": return r.tickets.values()
	return []


func run(name: String, a: PackedStringArray) -> WorldtreeResult:
	match name:
		"sign_in":
			client.url = a[0]
			client.token = a[1]
		"guest": return await client.sign_in_as_guest()
		"list": return await client.list_proxies({"q": a[0]}, 1000)
		"join": return await client.join(a[0], JSON.parse_string(a[1]))
		"quick_play": return await client.quick_play(a[0])
		"cancel": client.cancel_join()
		"create_party": return await client.create_party()
		"get_party":
			var party: WorldtreeParty = await client.get_party()
			if party.code != "not_found":
				return party
		"join_party": return await client.join_party(a[0])
		"leave_party": return await client.leave_party()
		"kick": return await client.kick_from_party(a[0])
		"characters": return await client.list_characters(a[0])
		"create_character": return await client.create_character(a[0], a[1])
		"rename_character": return await client.rename_character(a[0], a[1])
		"delete_character": return await client.delete_character(a[0])
		"admit": return await server.admit(a[0])
		"save_player": return await server.save_player(visits[a[0]], JSON.parse_string(a[1]))
		"leave": return await server.leave(visits[a[0]], JSON.parse_string(a[1]), null, false, JSON.parse_string(a[1]))
		"load": return await server.load_save("world", a[0])
		"save": return await server.write_save("world", a[0], a[1].to_int(), JSON.parse_string(a[2]))
		"load_bytes": return await server.load_bytes("world", a[0])
		"save_bytes": return await server.write_bytes("world", a[0], a[1].to_int(), a[2].hex_decode())
		"commit":
			var data: Variant = JSON.parse_string(a[3])
			return await server.commit([
				WorldtreeServer.player_part(visits[a[0]], data), WorldtreeServer.shared_part("world", a[1], a[2].to_int(), data)
			])
		"subscribe": return await server.subscribe("realm", a[0])
		"unsubscribe": return await server.unsubscribe("realm", a[0])
		"publish": return await server.publish("realm", a[0], JSON.parse_string(a[1]))
		"travel": return await server.travel_to_world([visits[a[0]]], a[1])
		"joinable": server.joinable = a[0] == "true"
		"done": return await server.done()
	return WorldtreeResult.success()
