#include "WorldtreeClientSubsystem.h"

#include "Engine/GameInstance.h"
#include "GameFramework/PlayerController.h"
#include "WorldtreeEngine.h"

using namespace WorldtreeEngine;

void UWorldtreeClientSubsystem::Initialize(FSubsystemCollectionBase& Collection)
{
	Super::Initialize(Collection);
	Connect(TEXT("http://127.0.0.1:7400"), FString());
}

void UWorldtreeClientSubsystem::Connect(const FString& Url, const FString& Token)
{
	Client = std::make_shared<worldtree::Client>(MakeTransport(this), ToCore(Url));
	Client->token = ToCore(Token);
	Client->on_progress = [this](const worldtree::Progress& Now) { OnQueued.Broadcast(Now.position, ToEngine(Now.reason)); };
}

void UWorldtreeClientSubsystem::SignInAsGuest(FWorldtreeCallback Then) { Client->SignInAsGuest(ToCore(Then)); }

void UWorldtreeClientSubsystem::ListWorlds(const FString& Search, FWorldtreeCallback Then)
{
	Client->Proxies(worldtree::Json::Object({{"q", ToCore(Search)}}), 100, ToCore(Then));
}

void UWorldtreeClientSubsystem::JoinWorld(
	const FString& Proxy, const FString& Password, const FString& CharacterName, bool bWithParty, FWorldtreeCallback Then)
{
	const auto Options = worldtree::Json::Object({{"password", ToCore(Password)}, {"character", ToCore(CharacterName)}, {"party", bWithParty}});
	Client->Join(ToCore(Proxy), Options, [this, Then](const worldtree::Result& Seat)
	{
		ToCore(Then)(Seat);
		APlayerController* Controller = GetGameInstance()->GetFirstLocalPlayerController();
		if (Seat.Ok() && Controller)
		{
			Controller->ClientTravel(TravelUrl(Seat.body, Seat.body["ticket"]), TRAVEL_Absolute);
		}
	});
}

void UWorldtreeClientSubsystem::CancelJoin() { Client->CancelJoin(); }

void UWorldtreeClientSubsystem::CreateParty(FWorldtreeCallback Then) { Client->CreateParty(ToCore(Then)); }

void UWorldtreeClientSubsystem::GetParty(FWorldtreeCallback Then) { Client->GetParty(ToCore(Then)); }

void UWorldtreeClientSubsystem::JoinParty(const FString& Code, FWorldtreeCallback Then) { Client->JoinParty(ToCore(Code), ToCore(Then)); }

void UWorldtreeClientSubsystem::LeaveParty(FWorldtreeCallback Then) { Client->LeaveParty(ToCore(Then)); }

void UWorldtreeClientSubsystem::ListCharacters(const FString& Realm, FWorldtreeCallback Then) { Client->Characters(ToCore(Realm), ToCore(Then)); }

void UWorldtreeClientSubsystem::CreateCharacter(const FString& Realm, const FString& CharacterName, FWorldtreeCallback Then)
{
	Client->CreateCharacter(ToCore(Realm), ToCore(CharacterName), ToCore(Then));
}
