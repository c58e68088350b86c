package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/epochwatch/epochwatch/internal/config"
)

// iam gets the signed tokens that Amazon MSK accepts over OAUTHBEARER.
type iam struct{ settings config.AWS }

// token walks the SDK's credential chain anew each time, since the SDK never re-reads a credentials file.
func (i iam) token(ctx context.Context) (token, error) {
	region := cmp.Or(i.settings.Region, brokerRegion(ctx))
	sdk, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(region), awsconfig.WithSharedConfigProfile(i.settings.Profile), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return token{}, fmt.Errorf("the AWS configuration is unusable: %w", err)
	}
	if sdk.Region == "" {
		return token{}, errors.New("the AWS region is unknown: set --sasl.aws-region or $AWS_REGION")
	}
	keys, err := i.keys(ctx, sdk)
	if err != nil {
		return token{}, err
	}
	value, expiryMillis, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, sdk.Region, credentials.StaticCredentialsProvider{Value: keys})
	if err != nil {
		return token{}, fmt.Errorf("signing the IAM token: %w", err)
	}
	expiry := time.UnixMilli(expiryMillis)
	if keys.CanExpire && keys.Expires.Before(expiry) {
		expiry = keys.Expires
	}
	return token{value, expiry}, nil
}

func (i iam) keys(ctx context.Context, sdk aws.Config) (aws.Credentials, error) {
	keys, err := sdk.Credentials.Retrieve(ctx)
	if err != nil {
		return keys, fmt.Errorf("no AWS credentials: give the pod or instance a role, or set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY: %w", err)
	}
	if i.settings.RoleARN == "" {
		return keys, nil
	}
	// MSK refuses a second login on a connection under another session name, and the default one varies.
	named := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "epochwatch" }
	if keys, err = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(sdk), i.settings.RoleARN, named).Retrieve(ctx); err != nil {
		return keys, fmt.Errorf("cannot assume the role %s: %w", i.settings.RoleARN, err)
	}
	return keys, nil
}

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?$`)

// brokerRegion returns the region in the name of an MSK broker, or nothing.
func brokerRegion(ctx context.Context) string {
	if broker := sasl.MetadataFromContext(ctx); broker != nil {
		if m := mskHost.FindStringSubmatch(broker.Host); m != nil {
			return m[1]
		}
	}
	return ""
}
