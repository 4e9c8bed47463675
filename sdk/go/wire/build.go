package wire

// The states of a build.
const (
	BuildCurrent = "current" // nothing runs but the newest revision
	BuildRolling = "rolling" // earlier revisions still run, or the newest is still trying to start
	BuildStalled = "stalled" // the newest kept failing to start, so an earlier one serves
)

// Build says how far a build's newest revision has been rolled out.
type Build struct {
	Name            string `json:"name"`
	State           string `json:"state" enum:"current,rolling,stalled"`
	Revision        int    `json:"revision" doc:"The newest that was applied."`
	Version         string `json:"version" doc:"The newest revision's."`
	ServingRevision int    `json:"serving_revision" doc:"The one that new instances use."`
	ServingVersion  string `json:"serving_version"`
	Proven          bool   `json:"proven" doc:"Whether an instance of the newest revision has ever been ready."`

	Failure           string `json:"failure,omitempty" doc:"Why the newest last failed to start, if it has never been ready."`
	FailedContainerID string `json:"failed_container_id,omitempty" doc:"The last of its containers to fail, for its log."`
	DeadlineIn        *int   `json:"deadline_in,omitempty" doc:"Seconds until other revisions' instances are drained, if any."`

	Revisions []Revision `json:"revisions" nullable:"false" doc:"The serving one, and any with live instances."`
}

// Revision counts what runs of one revision.
type Revision struct {
	Build     string `json:"build" doc:"Another build's name, if a profile was moved from that one."`
	Revision  int    `json:"revision"`
	Version   string `json:"version"`
	Serving   bool   `json:"serving"`
	Instances int    `json:"instances"`
	Ready     int    `json:"ready" doc:"Those of the instances that take players."`
	Players   int    `json:"players"`
}
