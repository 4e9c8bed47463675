package agones

// HasListedNodes lets a test wait for the watch of the nodes, which gives no hint.
func (p *Provider) HasListedNodes() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.view.nodesListed
}
