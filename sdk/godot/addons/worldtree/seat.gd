class_name WorldtreeSeat
extends WorldtreeResult
## Where to connect, and what to show there: the answer to a join or a travel.

## The player's ticket. It works once.
var ticket: String
## The tickets of a travel, by player.
var tickets: Dictionary[String, String]
var host: String
## The game server's ports, by their names in the build.
var ports: Dictionary[String, int]
## The build's [code]url[/code], filled in.
var url: String
var channel: String
## The world's id, from a quick play, a travel or an event.
var proxy_id: String


func _init(from: WorldtreeResult) -> void:
	super(from)
	var connection: Dictionary = body.get("connection", {})
	ticket = body.get("ticket", "")
	tickets.assign(body.get("tickets", {}))
	host = connection.get("host", "")
	url = connection.get("url", "")
	channel = body.get("channel", "")
	proxy_id = body.get("proxy_id", "")
	if connection.get("ports") != null:
		ports.assign(connection.ports)
