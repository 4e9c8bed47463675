// Command worldtree is the world manager, and the commands that go with it.
package main

import "github.com/worldtree/worldtree"

func main() { worldtree.Main() }
