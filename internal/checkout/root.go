package checkout

// Root returns the root of the user's own checkout, which Dir may not be.
func (c *Checkout) Root() string { return c.root }
