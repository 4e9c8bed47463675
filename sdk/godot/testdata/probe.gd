extends SceneTree
## Runs the scenario that its argument names, and prints what the addon returns and emits.

var server: WorldtreeServer = WorldtreeServer.new()
var client: WorldtreeClient = WorldtreeClient.new()


func _initialize() -> void:
	root.add_child(server)
	root.add_child(client)
	client.url = OS.get_environment("WORLDTREE_URL")
	client.token = OS.get_environment("WORLDTREE_TOKEN")
	client.queued.connect(func(position: int, reason: String, _detail: String) -> void:
		print("queued ", position, " ", reason))
	server.link_lost.connect(func(why: String) -> void: print("lost: ", why))
	server.over.connect(func() -> void: print("over"))
	await process_frame
	paused = true
	Engine.time_scale = 0.0
	await call(OS.get_cmdline_user_args()[0])
	quit()


func visit_in_order() -> void:
	await server.link()
	server.mark_ready()
	var visit: WorldtreeVisit = await server.admit("ticket")
	var data: Dictionary = visit.data
	server.save_player(visit, data, visit.position)
	data["gold"] += 1
	server.save_player(visit, data)
	server.leave(visit, data, null, true)
	print("done: ", await server.done("saved"))
	print("later: ", (await server.load_save("world", "main")).code)


func last_save() -> void:
	await server.link()
	await server.draining
	print("saved: ", await server.write_save("world", "main", 0, "last"))


func lost_answers() -> void:
	await server.link()
	for _attempt: int in 3:
		var save: WorldtreeSave = await server.write_save("world", "main", 4, {"a": [1, 0.1]})
		print("write: ", save.code, " ", save.revision)


func values() -> void:
	await server.link()
	var cycle: Array = []
	cycle.append(cycle)
	for bad: Variant in [{"at": [Vector2.ONE]}, NAN, {1: 2}, (1 << 53) + 1]:
		print(await server.write_save("world", "main", 0, bad))
	print("cycle: ", (await server.write_save("world", "main", 0, cycle)).code)
	cycle.clear()
	print("large: ", (await server.write_save("world", "main", 0, "x".repeat(9 << 20))).code)
	var loaded: WorldtreeSave = await server.load_save("world", "main")
	server.write_save("world", "one", loaded.revision, loaded.data)
	await server.write_save("world", "two", loaded.revision, loaded.data)


func notices() -> void:
	server.evicted.connect(func(visit: WorldtreeVisit, reason: String) -> void:
		print("evicted ", visit.number, " ", reason))
	server.draining.connect(func(reason: String, seconds: int) -> void: print("draining ", reason, " ", seconds))
	server.changed.connect(func(scope: String, key: String, revision: int) -> void:
		print("changed ", scope, " ", key, " ", revision))
	await server.link()
	server.admit_timeout = 0.0
	print("late: ", (await server.admit("never answered")).code)
	server.admit_timeout = 60.0
	await server.admit("ticket")
	server.joinable = false
	await server.over


func idle() -> void:
	await server.link()
	await server.over


func pages() -> void:
	var page: WorldtreePage = await client.list_proxies({"q": "a&b é", "has_room": true}, 2)
	print(page.proxies, " ", page.next_cursor)
	print("stuck: ", (await client.list_proxies({}, 2, "same")).code)
	print("party: ", (await client.create_party()).join_code)
	print("redirect: ", (await client.get_party()).code)
	print("refused: ", (await client.join("a/b")).code)
	client.url = "localhost:7400"
	print((await client.list_proxies()))


func queue() -> void:
	client.queued.connect(func(position: int, _reason: String, _detail: String) -> void:
		if position == 1:
			print("second: ", (await client.join("other")).code)
			client.cancel_join())
	print("join: ", (await client.join("main")).code)
	print("never answered: ", (await client.join("silent")).code)


func own_world() -> void:
	await client.sign_in_as_guest()
	var created: WorldtreeResult = await client.create_proxy({
		"name": "Mine, all mine", "profile": "mine", "password": "x"
	})
	print("renew: ", await client.renew_guest())
	print("mine: ", (await client.list_proxies({"mine": true})).proxies[0]["id"] == created.body["id"])
	print("typo: ", (await client.join("mine", {"pasword": "x"})).code)
	var party: WorldtreeParty = await client.create_party()
	var leader: String = client.token
	var member: String = (await client.sign_in_as_guest()).body["player"]
	print("locked: ", (await client.join(created.body["code"])).code)
	print("members: ", (await client.join_party(party.join_code)).members.size())
	client.token = leader
	print("kick: ", await client.kick_from_party(member), " ", (await client.get_party()).members.size())
	print("leave: ", await client.leave_party(), " ", (await client.get_party()).code)
	print("give up: ", await client.give_up("mine"))


func shown_worlds() -> void:
	client.show_worlds(["a"])
	client.watch()
	await client.resynced
	await client.resynced
	client.show_worlds(null)
	await client.resynced
