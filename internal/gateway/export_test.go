package gateway

import "time"

// Within sets how long a handshake may take, and how long a Minecraft client is held.
func Within(handshake, minecraftHold time.Duration) func(*Options) {
	return func(o *Options) { o.handshakeWithin, o.minecraftHold = handshake, minecraftHold }
}
