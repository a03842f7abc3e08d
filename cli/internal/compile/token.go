package compile

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"

	"jr2.local/kit/caller"
	"jr2.local/kit/secret"
)

// TokenPrefix returns how the value of the token of that name begins.
func TokenPrefix(name string) string {
	if name == caller.InstanceName {
		return "jr2i_"
	}
	return "jr2c_"
}

// Draw returns prefix and 32 random bytes.
func Draw(prefix string) string {
	value := make([]byte, 32)
	_, _ = rand.Read(value) // It never fails.
	return prefix + base64.RawURLEncoding.EncodeToString(value)
}

// Digests returns what authn knows of tokens.
func Digests(tokens map[string]secret.Value) map[string]string {
	digests := map[string]string{}
	for name, token := range tokens {
		sum := sha256.Sum256([]byte(token.Reveal()))
		digests[name] = hex.EncodeToString(sum[:])
	}
	return digests
}
