// Package disk says how full a disk is, and makes a tree of new files durable: SyncFile each, and SyncTree in the end.
package disk

// Low is the free space below which a disk counts as nearly full.
const Low = 1 << 30
