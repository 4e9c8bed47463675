package wire

// Settings are a proxy's, by key. A value is a bool, a string or a whole number, which JSON makes a float64.
type Settings map[string]any

// The types of a Setting.
const (
	SettingBool   = "bool"
	SettingChoice = "choice"
	SettingInt    = "int"
	SettingText   = "text"
)

// Setting is something that a profile lets its worlds' owners choose.
type Setting struct {
	Type      string   `json:"type" enum:"bool,choice,int,text" doc:"What kind of value it holds."`
	Label     string   `json:"label,omitempty" doc:"What a form calls it. The default is its key."`
	Default   any      `json:"default,omitempty" doc:"False for a bool, and the first of a choice, unless it is given."`
	Choices   []string `json:"choices,omitempty" doc:"What a choice may be."`
	Min       *int     `json:"min,omitempty" doc:"The least that an int may be."`
	Max       *int     `json:"max,omitempty" doc:"The most that an int may be."`
	MaxLength int      `json:"max_length,omitempty" doc:"The most characters of a text. Default 200."`
	Pattern   string   `json:"pattern,omitempty" doc:"A regular expression that all of a text must match."`
	Public    bool     `json:"public,omitempty" doc:"Shown to everybody, and a filter of the browser."`
	Order     int      `json:"order,omitempty" doc:"Its place in a form. The default is its place in the file."`
}
