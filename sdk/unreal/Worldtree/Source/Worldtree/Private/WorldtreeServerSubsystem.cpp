#include "WorldtreeServerSubsystem.h"

#include "WorldtreeEngine.h"

using namespace WorldtreeEngine;

static FString LocalUrl() { return FPlatformMisc::GetEnvironmentVariable(TEXT("WORLDTREE_LOCAL_URL")); }

bool UWorldtreeServerSubsystem::ShouldCreateSubsystem(UObject* Outer) const { return !LocalUrl().IsEmpty(); }

void UWorldtreeServerSubsystem::Initialize(FSubsystemCollectionBase& Collection)
{
	Super::Initialize(Collection);
	Server = std::make_shared<worldtree::Server>(MakeTransport(this), ToCore(LocalUrl()));
	Server->on_message = [this](const worldtree::Json& Message)
	{
		OnMessage.Broadcast(ToEngine(Message["type"].AsString()), ToEngine(Message.Dump()));
	};
	Server->on_start = [this](const worldtree::Json& Message)
	{
		Start = ToEngine(Message.Dump());
		Server->on_message(Message);
	};
	// Until a game mode has begun, there is nothing to save.
	Server->on_drain = [this](const std::string& Reason, int) { Server->Done(Reason); };
	Server->Run([](const worldtree::Result&) { FPlatformMisc::RequestExit(false); });
}

void UWorldtreeServerSubsystem::LoadSave(const FString& Scope, const FString& Key, FWorldtreeCallback Then)
{
	Server->Load(ToCore(Scope), ToCore(Key), ToCore(Then));
}

void UWorldtreeServerSubsystem::WriteSave(const FString& Scope, const FString& Key, int64 Revision, const FString& Json, FWorldtreeCallback Then)
{
	if (const auto Data = ParseOrRefuse(Json, Then))
	{
		Server->Save(ToCore(Scope), ToCore(Key), Revision, *Data, ToCore(Then));
	}
}

void UWorldtreeServerSubsystem::SendLinkMessage(const FString& Type, const FString& Json, FWorldtreeCallback Then)
{
	if (const auto Message = ParseOrRefuse(Json, Then))
	{
		Server->Call(ToCore(Type), *Message, ToCore(Then));
	}
}
