package api

import (
	"cmp"
)

// fieldNotes describe the fields and parameters that have no doc tag, by their names or by Schema.name.
var fieldNotes = map[string]string{
	"Event.code":             "The stable name of the error.",
	"Gateway.connections":    "Those that are open now.",
	"JWT_TOKEN":              "The token with which the game links.",
	"JoinCounts.ready":       "Those answered with a seat.",
	"MAP":                    "The map that the game should load.",
	"Problem.status":         "The HTTP status.",
	"SESSION_ID":             "The id of the game's instance.",
	"WORLDTREE_URL":          "Where the game reaches the manager.",
	"action":                 "What was done, such as proxy.update.",
	"actor":                  "The id of who did it.",
	"address":                "The server's ip:port.",
	"always_on":              "It runs with no players.",
	"archived_at":            "When it ended. Null until then.",
	"at":                     "When it happened.",
	"attributes":             "What a build or an allocation can choose the server by.",
	"awake_worlds":           "Those that run at once.",
	"build":                  "The name of a build.",
	"build_revision":         "The revision of the build that it runs.",
	"builds":                 "Those that the blueprint gives the host.",
	"callback":               "Where the server is told of its assignment.",
	"changes":                "What is or would be changed, one entry at a time.",
	"channel":                "A shard, as zone:shard.",
	"character":              "Which of the player's saves is meant. Empty for the default one.",
	"closed":                 "Joins are refused. Those who are playing stay.",
	"code":                   "Finds a world or a party, in any letter case.",
	"collection":             "A run that has changed, with its instances.",
	"collection_id":          "The id of one run of a world.",
	"connection":             "Where to connect to the game.",
	"connections":            "How many clients have connected.",
	"container":              "What the provider runs for it.",
	"container_id":           "The id of what the provider runs for it.",
	"containers":             "How many it runs for worlds.",
	"cores":                  "Its processor cores.",
	"cpu":                    "How busy they are, from 0 to 1.",
	"created_at":             "When it was made.",
	"data":                   "Any JSON.",
	"description":            "Shown in the world browser. Up to 2,000 characters.",
	"detail":                 "What else is known of it.",
	"draining":               "Those that are saving and stopping.",
	"dry_run":                "Nothing is changed; the answer says what would be.",
	"ended_at":               "When it ended. Null until then.",
	"ends_with_any_instance": "It ends for good when an instance that was ready stops or fails.",
	"ends_with_collection":   "It ends for good when a run is archived.",
	"failure":                "Why it failed.",
	"folders":                "The folder of each shard that has one.",
	"free_ports":             "How many of its ports no game has.",
	"has_callback":           "The server is called with its assignment.",
	"has_password":           "Players need a password.",
	"host":                   "The machine's name or address.",
	"id":                     "Its id.",
	"instance_id":            "The id of one game server.",
	"instances":              "How many live instances run it.",
	"ip":                     "The server's IP address.",
	"items":                  "The entries of this page.",
	"joins_per_second":       "Calls to join, in a second.",
	"key":                    "The save's key, percent-encoded.",
	"kind":                   "What sort of thing it is.",
	"leader":                 "The id of the member whose joins take the others along.",
	"limit":                  "The most entries to give.",
	"load":                   "How busy the machine is.",
	"map":                    "The map that the game loads.",
	"max_players":            "The most players that it holds.",
	"memory":                 "How much of its memory is in use, from 0 to 1.",
	"memory_bytes":           "All of its memory.",
	"message":                "Plain text, for players.",
	"mode":                   "A label for the kind of play.",
	"name":                   "What people call it.",
	"next_cursor":            "Send it as cursor for the next page. Null after the last.",
	"overloaded":             "It is short of CPU or memory, and takes no joins.",
	"owner":                  "The id of the player who owns it, if any.",
	"owner_name":             "That player's name.",
	"party":                  "The player's party, if they are in one.",
	"password":               "The world's password, if it has one.",
	"peak_players":           "The most players that it had at once.",
	"platform":               "Its system and processor, such as linux/amd64.",
	"player":                 "A player's id.",
	"player_created":         "Players may make worlds of it.",
	"players":                "How many players it has.",
	"ports":                  "Port numbers, by the names in the build.",
	"priority":               "Orders the servers that an allocation may take.",
	"profile":                "The name of a kind of world.",
	"provider":               "The name of a provider in worldtree.yaml.",
	"provider_id":            "What the provider calls it.",
	"providers":              "Each provider's load.",
	"proxy":                  "A world.",
	"proxy_id":               "A world's id.",
	"proxy_name":             "That world's name.",
	"public":                 "It is listed in the browser.",
	"queued":                 "Those answered with a place in a queue.",
	"ready":                  "Those that are ready.",
	"ready_at":               "When it first took players. Null until then.",
	"realm":                  "The name of a set of worlds that share characters.",
	"reason":                 "Why it is so.",
	"region":                 "The name of a region.",
	"revision":               "Rises with each change.",
	"role":                   "The role in the token.",
	"rules":                  "For each host and build, the first that matches holds.",
	"saves_done":             "The saves that have been brought back or removed so far.",
	"scope":                  "Whose save it is: world, zone or player.",
	"seen_at":                "When it last reported.",
	"serving":                "New instances use this one.",
	"serving_version":        "The version of the revision that new instances use.",
	"since":                  "When it began.",
	"size":                   "In bytes.",
	"spares":                 "Games that are started ahead of need.",
	"started_at":             "When it started.",
	"starting":               "Those that are not ready yet.",
	"state":                  "How far it has come.",
	"status":                 "What came of the call.",
	"text":                   "The lines, without their colours.",
	"ticket":                 "Give it to the game when you connect. It admits once, within expires_in.",
	"timeout":                "Seconds within which the next keep-alive must come.",
	"title":                  "The HTTP status, in words.",
	"token":                  "Send it as Authorization: Bearer TOKEN.",
	"type":                   "Says which other fields there are.",
	"upload":                 "A UUID that is new for each snapshot.",
	"url":                    "The address in the form that the game's client takes.",
	"used":                   "What the player's worlds take now.",
	"version":                "The version that it calls itself.",
	"visit":                  "The number of a stay, which rises for each player and world.",
	"zone":                   "The name of a part of the world.",
	"zones":                  "The parts of its worlds. New players start in the first area.",
}

// addNotes gives each field and parameter of the document a description.
func addNotes(document map[string]any) {
	note := func(part map[string]any, schema, name string) {
		if text := cmp.Or(fieldNotes[schema+"."+name], fieldNotes[name]); part["description"] == nil && text != "" {
			part["description"] = text
		}
	}
	for schema, value := range members(members(document["components"])["schemas"]) {
		for name, field := range members(members(value)["properties"]) {
			note(members(field), schema, name)
		}
	}
	for _, path := range members(document["paths"]) {
		for _, operation := range members(path) {
			parameters, _ := members(operation)["parameters"].([]any)
			for _, p := range parameters {
				note(members(p), "", members(p)["name"].(string))
			}
		}
	}
}
