package config_test

import (
	"testing"
)

func TestSettingAndRestartErrors(t *testing.T) {
	for keys, want := range map[string]string{
		"settings: {PVP: {type: bool}}":                           "lower-case letters",
		"settings: {a: {type: float}}":                            `settings.a.type "float" is unknown`,
		"settings: {a: {type: bool, defualt: true}}":              `did you mean "default"`,
		"settings: {a: {type: bool, default: 1}}":                 "settings.a.default must be true or false",
		"settings: {a: {type: bool, min: 1}}":                     "settings.a.min is only for type: int",
		"settings: {a: {type: choice}}":                           "settings.a.choices is missing",
		"settings: {a: {type: choice, choices: [x], default: y}}": "settings.a.default must be one of",
		"settings: {a: {type: int, min: 3, max: 2}}":              "settings.a.min is 3, above max",
		"settings: {a: {type: text, pattern: '('}}":               "settings.a.pattern is not a pattern",
		"owner_console: all":                                      "choose from read, write",
		"restart: {at: []}":                                       "restart.at is missing",
		"restart: {at: [4am]}":                                    "is not a time of day",
		"restart: {at: ['04:00'], time_zone: Local}":              "is not a time zone",
		"restart: {at: ['04:00'], warnings: [2h]}":                "from 1s to 1h",
	} {
		requireOne(t, refuse("profiles: [{name: p, build: b, zones: [{name: z, max_players: 1}], "+keys+"}]"), want)
	}
}
