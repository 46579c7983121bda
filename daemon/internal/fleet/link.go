package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/platform"
	"rouse/daemon/internal/retry"
)

const (
	streamName = "ROUSE"
	// partHeader gives a part's index and the number of parts, as "0/3".
	partHeader = "Rouse-Part"
	// headerRoom is kept free of the server's payload limit, which counts headers.
	headerRoom = 256
	// mailAge is when the server drops a letter. Its sender would write it again.
	mailAge = 7 * 24 * time.Hour
	// A link that leaves two pings unanswered is taken for dead.
	pingInterval = 10 * time.Second
	setupLimit   = 10 * time.Second
)

// errOverStreamLimit means that the stream's limit was lowered during a session.
var errOverStreamLimit = &jetstream.APIError{ErrorCode: 10054}

// subject is rouse.KIND.TO.FROM.
func subject(kind string, to, from api.HostName) string {
	return fmt.Sprintf("rouse.%s.%s.%s", kind, to, from)
}

func senderOf(subject string) (api.HostName, bool) {
	from := subject[strings.LastIndex(subject, ".")+1:]
	host, err := api.ParseHost(from)
	return host, err == nil && string(host) == from
}

// session is one connection. It never reconnects, since a server that was away
// may have lost anything: the next session sets all up again.
type session struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	mail   jetstream.Consumer
	ctx    context.Context
	end    context.CancelCauseFunc
}

// adapter is the fleet as its hub sees it.
type adapter struct{ *Fleet }

func (adapter) Name() config.Platform              { return config.OnNATS }
func (adapter) Direct(config.Sender) platform.Room { return "" }

// Connect tries once, so that a host that is cut off goes on with what it has.
func (a adapter) Connect(ctx context.Context, _ platform.Inbox) error {
	_, err := a.open(ctx)
	return err
}

// Listen keeps a session up until ctx ends.
func (a adapter) Listen(ctx context.Context, inbox platform.Inbox) error {
	defer a.setLink(func() { a.stopped = true })
	backoff := platform.Backoff{Log: a.log, What: "this host is cut off from its fleet", First: a.hub.Retry}
	for s, err := a.link(); ctx.Err() == nil; s, err = a.open(ctx) {
		if err == nil {
			a.log.Info("this host has joined its fleet", zap.String("host", string(a.self)))
			backoff.Reset()
			err = a.serve(s, inbox)
			a.setLink(func() { a.session, a.problem = nil, err })
		}
		backoff.Wait(ctx, err)
	}
	return nil
}

func (f *Fleet) link() (*session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.session, f.problem
}

func (f *Fleet) setLink(change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	f.linked.Publish(struct{}{})
}

func (f *Fleet) options(s *session) []nats.Option {
	c := f.config
	options := []nats.Option{
		nats.Name("rouse " + string(f.self)), nats.NoReconnect(), nats.PingInterval(pingInterval), nats.CustomInboxPrefix("rouse.inbox." + string(f.self)),
		nats.ClosedHandler(func(conn *nats.Conn) { s.end(cmp.Or(conn.LastError(), nats.ErrConnectionClosed)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			f.log.Warn("the NATS server objects", zap.Error(err))
		}),
	}
	if c.Token != "" {
		options = append(options, nats.Token(c.Token.Reveal()))
	}
	if c.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(string(c.CredentialsFile)))
	}
	if c.CAFile != "" {
		options = append(options, nats.RootCAs(string(c.CAFile)))
	}
	if c.CertFile != "" || c.KeyFile != "" {
		options = append(options, nats.ClientCert(string(c.CertFile), string(c.KeyFile)))
	}
	return options
}

func (f *Fleet) open(ctx context.Context) (s *session, err error) {
	s = &session{}
	s.ctx, s.end = context.WithCancelCause(ctx)
	if err = ctx.Err(); err == nil {
		s.conn, err = nats.Connect(f.config.URL.Reveal(), f.options(s)...)
	}
	if err == nil {
		context.AfterFunc(s.ctx, s.conn.Close)
		err = s.setUp(f.self)
	}
	if err != nil {
		s.end(err)
		s = nil
	}
	f.setLink(func() { f.session, f.problem = s, err })
	return s, err
}

func (s *session) setUp(self api.HostName) (err error) {
	ctx, cancel := context.WithTimeout(s.ctx, setupLimit)
	defer cancel()
	if s.js, err = jetstream.New(s.conn); err != nil {
		return err
	}
	// One that exists is left as it is, with the replicas and limits that its operator gave it.
	if s.stream, err = s.js.Stream(ctx, streamName); errors.Is(err, jetstream.ErrStreamNotFound) {
		s.stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{subject("mail", "*", "*")}, Retention: jetstream.WorkQueuePolicy, MaxAge: mailAge,
		})
	}
	if err != nil {
		return fmt.Errorf("cannot use the JetStream stream %s: %w", streamName, err)
	}
	// A new consumer starts at the oldest letter that is left, at once. The old one
	// would sit on the letter in flight for its ack wait, and after a crash of the
	// server may stand beyond the stream's end.
	if err := s.stream.DeleteConsumer(ctx, string(self)); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return fmt.Errorf("cannot renew the JetStream consumer %s: %w", self, err)
	}
	// With more than one in flight, a redelivery would come after later letters.
	s.mail, err = s.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: string(self), FilterSubject: subject("mail", self, "*"), AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: 1,
	})
	return err
}

// serve returns why the session ended.
func (f *Fleet) serve(s *session, inbox platform.Inbox) error {
	var chasing sync.WaitGroup
	defer chasing.Wait()
	chasing.Go(func() { s.end(f.keepChasing(s)) })
	err := f.answerRequests(s)
	if err == nil {
		err = f.receive(s, inbox)
	}
	if errors.Is(err, jetstream.ErrConsumerDeleted) {
		err = fmt.Errorf("%w: does another host have the name %s?", err, f.self)
	}
	s.end(err)
	return context.Cause(s.ctx)
}

func (f *Fleet) receive(s *session, inbox platform.Inbox) error {
	mail, err := s.mail.Messages()
	if err != nil {
		return err
	}
	defer mail.Stop()
	for parts := (assembler{}); ; {
		m, err := mail.Next(jetstream.NextContext(s.ctx))
		if err != nil {
			return err
		}
		p := part{Data: m.Data()}
		p.Key, _, _ = strings.Cut(m.Headers().Get(jetstream.MsgIDHeader), "#")
		_, _ = fmt.Sscanf(m.Headers().Get(partHeader), "%d/%d", &p.Index, &p.Count) // Without it, the letter is whole.
		if from, named := senderOf(m.Subject()); named {
			if whole, done := parts.add(from, p); done {
				// Its earlier parts are acknowledged, so a new session would not bring it again.
				err = retry.Until(s.ctx, f.log, "store a letter", func() error { return f.read(s.ctx, inbox, from, whole) })
			}
		}
		if err == nil {
			err = m.Ack()
		}
		if err != nil {
			return err
		}
	}
}

// keepChasing chases every host once, and from then on those that are there to
// answer, so that no queries pile up for one that is away.
func (f *Fleet) keepChasing(s *session) error {
	for first := true; ; first = false {
		hosts, err := f.unsettled()
		for _, host := range hosts {
			if first || f.reachable(s, host.Name) {
				err = errors.Join(err, retry.Until(s.ctx, f.log, "ask another host about its messages", func() error { return f.chase(host.Name) }))
			}
		}
		if err != nil {
			return err
		}
		if !retry.Sleep(s.ctx, f.recheck) {
			return nil
		}
	}
}

// partSize is the most of a letter that both the server and the stream take at once.
func (s *session) partSize() int {
	limit := int(s.conn.MaxPayload())
	if own := int(s.stream.CachedInfo().Config.MaxMsgSize); own > 0 {
		limit = min(limit, own)
	}
	return max(headerRoom, limit-headerRoom)
}

// Send waits for a session, and publishes the letter in parts that fit.
func (a adapter) Send(ctx context.Context, p platform.Parcel) error {
	var s *session
	err := a.linked.Await(ctx, struct{}{}, func() (bool, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.stopped {
			return true, api.ErrGoingDown
		}
		s = a.session
		return s != nil && s.ctx.Err() == nil, nil
	})
	if err != nil {
		return err
	}
	size := s.partSize()
	parts := slices.Collect(slices.Chunk([]byte(p.Body), size))
	// The id names the size, or parts cut for two limits could be joined into one letter.
	id := fmt.Sprintf("%s.%s.%d#", a.self, p.Key, size)
	for i, data := range parts {
		m := &nats.Msg{Subject: subject("mail", api.HostName(p.Room), a.self), Data: data, Header: nats.Header{partHeader: {fmt.Sprintf("%d/%d", i, len(parts))}}}
		if _, err := s.js.PublishMsg(s.ctx, m, jetstream.WithMsgID(id+strconv.Itoa(i))); err != nil {
			if errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, errOverStreamLimit) {
				s.end(err)
			}
			return err
		}
	}
	return nil
}
