class_name WorldtreeVisit
extends WorldtreeResult
## One player's stay in this instance, from admission to leave.

## Who the ticket was for. Trust this, never what the client says.
var player: String
var character: String
## In a realm: the character's id, and that of the last other world that it was in.
var character_id: String
var came_from: String
var number: int
## The player's save at admission, or null for a newcomer. Its numbers are floats.
var data: Variant
## Where they arrive, or null.
var position: Variant
## Whether the manager has asked for the player to be removed.
var evicted: bool


func _init(from: WorldtreeResult) -> void:
	super(from)
	player = body.get("player", "")
	character = body.get("character", "")
	character_id = body.get("character_id", "")
	came_from = body.get("came_from", "")
	number = body.get("visit", 0)
	data = body.get("data")
	position = body.get("position")
