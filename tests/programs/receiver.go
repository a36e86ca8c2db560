// The OpenTelemetry Collector's own OTLP receiver, on loopback. Prints its address, and then each
// sample that it takes as "service;root;...;leaf COUNT".
package main

import (
	"context"
	"fmt"
	"net"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
)

func check(problem error) {
	if problem != nil {
		panic(problem)
	}
}

func folded(tables pprofile.ProfilesDictionary, sample pprofile.Sample) string {
	line := ""
	for _, location := range tables.StackTable().At(int(sample.StackIndex())).LocationIndices().AsRaw() {
		function := tables.LocationTable().At(int(location)).Lines().At(0).FunctionIndex()
		line = ";" + tables.StringTable().At(int(tables.FunctionTable().At(int(function)).NameStrindex())) + line
	}
	return line
}

func printSamples(_ context.Context, profiles pprofile.Profiles) error {
	for _, resource := range profiles.ResourceProfiles().All() {
		service, _ := resource.Resource().Attributes().Get("service.name")
		for _, sample := range resource.ScopeProfiles().At(0).Profiles().At(0).Samples().All() {
			fmt.Println(service.AsString()+folded(profiles.Dictionary(), sample), sample.Values().At(0))
		}
	}
	return nil
}

func main() {
	spare, problem := net.Listen("tcp", "127.0.0.1:0")
	check(problem)
	check(spare.Close())
	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	settings := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": spare.Addr().String()}).Unmarshal(&settings))
	printer, problem := xconsumer.NewProfiles(printSamples)
	check(problem)
	receiver, problem := factory.CreateProfiles(context.Background(), receivertest.NewNopSettings(factory.Type()), settings, printer)
	check(problem)
	check(receiver.Start(context.Background(), componenttest.NewNopHost()))
	fmt.Println("ready at", spare.Addr())
	select {}
}
