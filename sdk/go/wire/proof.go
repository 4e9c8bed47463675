package wire

// Proof is the answer to GET /v1/proof.
type Proof struct {
	Proofs []string `json:"proofs" doc:"One for each secret that the manager accepts."`
}
