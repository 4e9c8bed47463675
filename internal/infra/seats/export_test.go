package seats

// JoinInFull is Join without the short way.
var JoinInFull = (*Seats).joinInFull
