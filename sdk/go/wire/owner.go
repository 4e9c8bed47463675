package wire

import "time"

// Visitor is a player who is in a world now.
type Visitor struct {
	Player     string    `json:"player"`
	Name       string    `json:"name,omitempty"`
	Character  string    `json:"character"`
	Channel    string    `json:"channel"`
	InstanceID string    `json:"instance_id"`
	Visit      int64     `json:"visit"`
	Since      time.Time `json:"since" doc:"When they entered this instance."`
}

// RecentPlayer is somebody who has been in a world.
type RecentPlayer struct {
	Player string    `json:"player"`
	Name   string    `json:"name,omitempty"`
	At     time.Time `json:"at" doc:"When they last came or left."`
}

// Person is a player with their name.
type Person struct {
	Player string `json:"player"`
	Name   string `json:"name,omitempty"`
}

// UnticketedPlayer is a name that a game reports of somebody who came with no ticket.
type UnticketedPlayer struct {
	Name       string    `json:"name" doc:"What the game calls them. It is no player's id."`
	Channel    string    `json:"channel"`
	InstanceID string    `json:"instance_id"`
	Since      time.Time `json:"since" doc:"When the game first reported the name."`
}

// UnticketedKick is the body of POST /v1/proxies/{proxy}/unticketed/kick.
type UnticketedKick struct {
	Name string `json:"name" doc:"As the game reports it."`
	Grounds
}

// AccessRule is an entry of a proxy's bans, or of its allow list.
type AccessRule struct {
	Player    string    `json:"player"`
	Name      string    `json:"name,omitempty"`
	Reason    string    `json:"reason"`
	CreatedAt time.Time `json:"created_at"`
}

// Grounds is the optional body of a kick, a ban or an addition to the allow list.
type Grounds struct {
	Reason string `json:"reason,omitempty" doc:"At most 200 characters."`
}

// Announcement is the body of POST /v1/proxies/{proxy}/announce.
type Announcement struct {
	Message string `json:"message" doc:"At most 1,000 characters."`
}

// Announce is the link message that carries an announcement to a game. From is the id of who made it.
type Announce struct {
	Header
	Message string `json:"message"`
	From    string `json:"from"`
}
