package wire

// Party is players who go places together. It belongs to no proxy.
type Party struct {
	ID      string   `json:"id"`
	Code    string   `json:"code" doc:"Whoever has it may join. It changes when somebody is kicked."`
	Leader  string   `json:"leader"`
	Members []string `json:"members" nullable:"false" doc:"The leader first, and then those who would lead next."`
}
