#include "WorldtreeGameMode.h"

#include "Engine/GameInstance.h"
#include "GameFramework/GameSession.h"
#include "GameFramework/PlayerController.h"
#include "Kismet/GameplayStatics.h"
#include "WorldtreeEngine.h"
#include "WorldtreeServerSubsystem.h"

using namespace WorldtreeEngine;

static std::string TicketIn(const FString& Options) { return ToCore(UGameplayStatics::ParseOption(Options, TEXT("ticket"))); }

worldtree::Server* AWorldtreeGameMode::FindServer() const
{
	const UWorldtreeServerSubsystem* Subsystem = GetGameInstance()->GetSubsystem<UWorldtreeServerSubsystem>();
	return Subsystem ? &Subsystem->Core() : nullptr;
}

void AWorldtreeGameMode::StartPlay()
{
	Super::StartPlay();
	if (worldtree::Server* Server = FindServer())
	{
		const TWeakObjectPtr<AWorldtreeGameMode> Mode(this);
		Server->on_evict = [Mode](const worldtree::Visit& Visit, const std::string& Reason) { if (Mode.IsValid()) Mode->Dismiss(Visit, Reason); };
		Server->on_drain = [Mode](const std::string& Reason, int) { if (Mode.IsValid()) Mode->Drain(Reason); };
	}
	if (bReadyAtStart)
	{
		MarkReady();
	}
}

void AWorldtreeGameMode::MarkReady()
{
	if (worldtree::Server* Server = FindServer())
	{
		Server->Ready();
	}
}

void AWorldtreeGameMode::PreLoginAsync(const FString& Options, const FString& Address, const FUniqueNetIdRepl& UniqueId,
	const FOnPreLoginCompleteDelegate& OnComplete)
{
	FString Error;
	PreLogin(Options, Address, UniqueId, Error);
	worldtree::Server* Server = FindServer();
	if (!Server || !Error.IsEmpty())
	{
		OnComplete.ExecuteIfBound(Error);
		return;
	}
	const std::string Ticket = TicketIn(Options);
	const TWeakObjectPtr<AWorldtreeGameMode> Mode(this);
	Server->Admit(Ticket, [Server, Mode, Ticket, OnComplete](const worldtree::Result& Admitted)
	{
		FString Refusal = ToEngine(Admitted.code);
		if (Admitted.Ok() && (!Mode.IsValid() || Mode->bDraining))
		{
			Server->Leave(worldtree::Visit::In(Admitted.body), {});
			Refusal = TEXT("stopping");
		}
		else if (Admitted.Ok())
		{
			Mode->Arriving[Ticket] = Admitted.body;
			// The engine tells no game mode of a player who drops while they load.
			After(Mode.Get(), Mode->ArrivalTimeout, [Server, Mode, Ticket, Visit = worldtree::Visit::In(Admitted.body)]
			{
				if (Mode->Arriving.erase(Ticket) > 0) Server->Leave(Visit, {});
			});
		}
		OnComplete.ExecuteIfBound(Refusal);
	});
}

FString AWorldtreeGameMode::InitNewPlayer(APlayerController* NewPlayerController, const FUniqueNetIdRepl& UniqueId,
	const FString& Options, const FString& Portal)
{
	const FString Error = Super::InitNewPlayer(NewPlayerController, UniqueId, Options, Portal);
	if (!FindServer() || !Error.IsEmpty())
	{
		return Error;
	}
	const auto Arrival = Arriving.extract(TicketIn(Options));
	if (Arrival.empty())
	{
		return TEXT("bad_ticket");
	}
	const worldtree::Visit& Visit = Visits[NewPlayerController] = worldtree::Visit::In(Arrival.mapped());
	OnAdmitted(NewPlayerController, ToEngine(Visit.player), ToEngine(Arrival.mapped()["data"].Dump()));
	return Error;
}

void AWorldtreeGameMode::Logout(AController* Exiting)
{
	EndVisit(Exiting, true);
	Super::Logout(Exiting);
}

void AWorldtreeGameMode::SavePlayer(AController* Controller, FWorldtreeCallback Then)
{
	if (Visits.count(Controller) == 0)
	{
		return ToCore(Then)(worldtree::Result::Failure("stale_visit", "this player has no visit"));
	}
	FindServer()->SavePlayer(Visits[Controller], SaveOf(Controller), ToCore(Then));
}

void AWorldtreeGameMode::TravelPlayer(APlayerController* Controller, const FString& Zone, const FString& Proxy, FWorldtreeCallback Then)
{
	if (Visits.count(Controller) == 0)
	{
		return ToCore(Then)(worldtree::Result::Failure("stale_visit", "this player has no visit"));
	}
	const worldtree::Visit Visit = Visits[Controller];
	const TWeakObjectPtr<AWorldtreeGameMode> Mode(this);
	const TWeakObjectPtr<APlayerController> Traveller(Controller);
	const auto Trip = worldtree::Json::Object({{"zone", ToCore(Zone)}, {"proxy", ToCore(Proxy)}});
	FindServer()->Travel({Visit}, Trip, [Mode, Traveller, Visit, Then](const worldtree::Result& Seat)
	{
		if (Seat.Ok() && Mode.IsValid() && Traveller.IsValid())
		{
			Mode->EndVisit(Traveller.Get(), false); // the next admission waits for this save
			Traveller->ClientTravel(TravelUrl(Seat.body, Seat.body["tickets"][Visit.player]), TRAVEL_Absolute);
		}
		ToCore(Then)(Seat);
	});
}

worldtree::PlayerSave AWorldtreeGameMode::SaveOf(AController* Controller)
{
	const FString Json = GetPlayerSave(Controller);
	const auto Data = worldtree::JsonReader::Parse(ToCore(Json));
	if (!Data && !Json.IsEmpty())
	{
		UE_LOG(LogTemp, Error, TEXT("worldtree: GetPlayerSave gave something that is not JSON, so the old save stays"));
	}
	return {Data.value_or(worldtree::Json())};
}

void AWorldtreeGameMode::EndVisit(AController* Controller, bool bReconnect)
{
	if (const auto Ended = Visits.extract(Controller))
	{
		FindServer()->Leave(Ended.mapped(), SaveOf(Controller), bReconnect);
	}
}

void AWorldtreeGameMode::Dismiss(const worldtree::Visit& Visit, const std::string& Reason)
{
	for (const auto& Playing : Visits)
	{
		if (Playing.second == Visit)
		{
			AController* Controller = Playing.first;
			EndVisit(Controller, false);
			GameSession->KickPlayer(Cast<APlayerController>(Controller), FText::FromString(ToEngine(Reason)));
			return;
		}
	}
	for (auto Arrival = Arriving.begin(); Arrival != Arriving.end(); ++Arrival)
	{
		if (worldtree::Visit::In(Arrival->second) == Visit)
		{
			FindServer()->Leave(Visit, {});
			Arriving.erase(Arrival);
			return;
		}
	}
}

void AWorldtreeGameMode::Drain(const std::string& Reason)
{
	bDraining = true;
	OnDrain(ToEngine(Reason));
	while (!Visits.empty() || !Arriving.empty())
	{
		const worldtree::Visit Next = Visits.empty() ? worldtree::Visit::In(Arriving.begin()->second) : Visits.begin()->second;
		Dismiss(Next, Reason);
	}
	FindServer()->Done("saved");
}

void AWorldtreeGameMode::OnAdmitted_Implementation(AController* Controller, const FString& PlayerId, const FString& Json) {}

FString AWorldtreeGameMode::GetPlayerSave_Implementation(AController* Controller) { return FString(); }

void AWorldtreeGameMode::OnDrain_Implementation(const FString& Reason) {}
