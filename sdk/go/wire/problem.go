package wire

// Code is the stable name of a refusal, over REST and on the link.
type Code string

// The codes.
const (
	Unauthenticated  Code = "unauthenticated"
	PasswordRequired Code = "password_required"
	WrongPassword    Code = "wrong_password"
	Banned           Code = "banned"
	ZoneNotOpen      Code = "zone_not_open"
	Forbidden        Code = "forbidden"
	NotFound         Code = "not_found"
	MethodNotAllowed Code = "method_not_allowed"
	Conflict         Code = "conflict"
	ProxyClosed      Code = "proxy_closed"
	InMaintenance    Code = "maintenance"
	QuotaExceeded    Code = "quota_exceeded"
	VersionMismatch  Code = "version_mismatch"
	ProxyEnded       Code = "proxy_ended"
	InstanceOver     Code = "instance_over"
	TooLarge         Code = "too_large"
	Invalid          Code = "invalid"
	PartyTooLarge    Code = "party_too_large"
	RateLimited      Code = "rate_limited"
	Unavailable      Code = "unavailable"
	Internal         Code = "internal"
	BadTicket        Code = "bad_ticket"
	NoCharacter      Code = "no_character"
	NameTaken        Code = "name_taken"
	CharacterOnline  Code = "character_online"
	TooManyTopics    Code = "too_many_topics"
	StaleVisit       Code = "stale_visit"
)

// Problem is an RFC 9457 problem: the body of every refusal.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   Code   `json:"code" doc:"A stable name for the refusal."`
	Detail string `json:"detail" doc:"The cause and the remedy, for people."`
	Field  string `json:"field,omitempty" doc:"The key of the request that is at fault, such as settings.seed."`
}

func (p *Problem) Error() string { return p.Detail + " (" + string(p.Code) + ")" }
