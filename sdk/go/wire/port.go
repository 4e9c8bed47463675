package wire

// PortPassthrough is in PORT_GAME and the like, in place of a number, when Agones picks the number that the game
// listens on. The game then finds it in its GameServer's status.
const PortPassthrough = "passthrough"
