package auth

import (
	"crypto/tls"

	"github.com/epochwatch/epochwatch/internal/config"
)

// TLS checks the files of settings now, whatever Enabled says, and returns a function to call at each dial.
// That function reads the files again, so a rotated certificate needs no restart. The caller owns each result.
func TLS(settings config.TLS) (func() (*tls.Config, error), error) {
	if _, err := settings.Load(); err != nil {
		return nil, err
	}
	return settings.Load, nil
}
