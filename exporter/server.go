package exporter

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/prometheus/exporter-toolkit/web"

	"github.com/epochwatch/epochwatch/internal/config"
)

const (
	// writeTimeout frees the snapshot that a stalled scraper would hold for ever.
	writeTimeout = 2 * time.Minute
	// readTimeout covers a request's headers and body, which no route needs.
	readTimeout   = 10 * time.Second
	shutdownGrace = time.Second
)

// serve answers until ctx ends. exporter-toolkit puts the web config's TLS and logins in front of every route.
func serve(ctx context.Context, handler http.Handler, flags *config.Flags, logger *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- listenAndServe(ctx, server, flags, logger) }()
	select {
	case err := <-failed:
		if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%w: choose another --web.listen-address", err)
		}
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

func listenAndServe(ctx context.Context, server *http.Server, flags *config.Flags, logger *slog.Logger) error {
	legacyTLS, err := flags.ServerTLS()
	if err != nil {
		return err
	}
	if legacyTLS == nil {
		return web.ListenAndServe(server, flags.Web.Toolkit, logger)
	}
	var listeners []net.Listener
	for _, address := range *flags.Web.Toolkit.WebListenAddresses {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
		if err != nil {
			return err
		}
		listeners = append(listeners, tls.NewListener(listener, legacyTLS))
		logger.Info("Listening with the --server.tls settings", "address", listener.Addr().String())
	}
	// The toolkit would log that TLS is off, as it knows only its own.
	return web.ServeMultiple(listeners, server, flags.Web.Toolkit, slog.New(slog.DiscardHandler))
}
