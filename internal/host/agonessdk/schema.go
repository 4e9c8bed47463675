package agonessdk

import (
	"encoding/json"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// schema lists each message's fields as name:type, numbered from 1. Messages' names never reach
// the wire. It is built on first use, so that other commands do not pay for it.
var schema = sync.OnceValue(func() protoreflect.MessageDescriptors {
	wrappers := wrapperspb.File_google_protobuf_wrappers_proto.Path()
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: new("sidecar.proto"), Syntax: new("proto3"), Dependency: []string{wrappers},
		MessageType: []*descriptorpb.DescriptorProto{
			declare("Empty", ""),
			declare("KeyValue", "key:string value:string"),
			declare("Duration", "seconds:int64"),
			declare("GameServer", "object_meta:Meta spec:Spec status:Status"),
			declare("Meta", `name:string namespace:string uid:string resource_version:string generation:int64
				creation_timestamp:int64 deletion_timestamp:int64 annotations:{}string labels:{}string`),
			declare("Spec", "health:Health"),
			declare("Health", "disabled:bool period_seconds:int32 failure_threshold:int32 initial_delay_seconds:int32"),
			declare("Status", `state:string address:string ports:[]Port players:Empty
				counters:{}CounterStatus lists:{}ListStatus addresses:[]Address`),
			declare("Port", "name:string port:int32"),
			declare("Address", "type:string address:string"),
			declare("CounterStatus", "count:int64 capacity:int64"),
			declare("ListStatus", "capacity:int64 values:[]string"),
			declare("Name", "name:string"),
			declare("NameValue", "name:string value:string"),
			declare("Counter", "name:string count:int64 capacity:int64"),
			declare("CounterChange", `name:string count:google.protobuf.Int64Value
				capacity:google.protobuf.Int64Value countDiff:int64`),
			declare("UpdateCounter", "counter:CounterChange"),
			declare("List", "name:string capacity:int64 values:[]string"),
			declare("Mask", "paths:[]string"),
			declare("UpdateList", "list:List mask:Mask"),
		},
	}, protoregistry.GlobalFiles)
	if err != nil {
		panic(err)
	}
	return file.Messages()
})

// declare reads a type of []T as repeated, and {}T as a map from strings.
func declare(name, fields string) *descriptorpb.DescriptorProto {
	message := &descriptorpb.DescriptorProto{Name: &name}
	for i, text := range strings.Fields(fields) {
		fieldName, kind, _ := strings.Cut(text, ":")
		if value, ok := strings.CutPrefix(kind, "{}"); ok {
			entry := declare(strings.ToUpper(fieldName[:1])+fieldName[1:]+"Entry", "key:string value:"+value)
			entry.Options = &descriptorpb.MessageOptions{MapEntry: new(true)}
			message.NestedType = append(message.NestedType, entry)
			kind = "[]" + name + "." + entry.GetName()
		}
		field := &descriptorpb.FieldDescriptorProto{
			Name: &fieldName, Number: new(int32(i + 1)), Label: descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL.Enum(),
		}
		kind, repeated := strings.CutPrefix(kind, "[]")
		if repeated {
			field.Label = descriptorpb.FieldDescriptorProto_LABEL_REPEATED.Enum()
		}
		if scalar, ok := descriptorpb.FieldDescriptorProto_Type_value["TYPE_"+strings.ToUpper(kind)]; ok {
			field.Type = descriptorpb.FieldDescriptorProto_Type(scalar).Enum()
		} else {
			field.Type, field.TypeName = descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum(), new("."+kind)
		}
		message.Field = append(message.Field, field)
	}
	return message
}

func newMessage(name string) proto.Message {
	return dynamicpb.NewMessage(schema().ByName(protoreflect.Name(name)))
}

// parseMessage skips unknown fields, so that a newer client still works.
func parseMessage(name string, data []byte) (proto.Message, error) {
	message := newMessage(name)
	return message, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, message)
}

func readRequest(message proto.Message) (request, error) {
	var req request
	data, err := protojson.Marshal(message)
	if err != nil {
		return req, err
	}
	err = json.Unmarshal(data, &req)
	return req, err
}
