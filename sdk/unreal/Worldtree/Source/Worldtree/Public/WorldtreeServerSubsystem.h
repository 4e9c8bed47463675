#pragma once

#include "CoreMinimal.h"
#include "Subsystems/GameInstanceSubsystem.h"
#include "WorldtreeCore/Server.h"
#include "WorldtreeResult.h"
#include "WorldtreeServerSubsystem.generated.h"

DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FWorldtreeMessage, const FString&, Type, const FString&, Json);

/** The game server's half. It exists only in a process that runs under the wrapper. C++ has all of it in Core. */
UCLASS()
class WORLDTREE_API UWorldtreeServerSubsystem : public UGameInstanceSubsystem
{
	GENERATED_BODY()

public:
	virtual bool ShouldCreateSubsystem(UObject* Outer) const override;
	virtual void Initialize(FSubsystemCollectionBase& Collection) override;

	worldtree::Server& Core() const { return *Server; }

	/** start, changed, message, announce, settings, command and resync, as the manual gives them. */
	UPROPERTY(BlueprintAssignable, Category = "Worldtree")
	FWorldtreeMessage OnMessage;

	/** The start message, or empty until it has come. */
	UPROPERTY(BlueprintReadOnly, Category = "Worldtree")
	FString Start;

	/** Scope is world or zone. */
	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void LoadSave(const FString& Scope, const FString& Key, FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void WriteSave(const FString& Scope, const FString& Key, int64 Revision, const FString& Json, FWorldtreeCallback Then);

	/** Sends any message of the link, such as subscribe or publish. */
	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void SendLinkMessage(const FString& Type, const FString& Json, FWorldtreeCallback Then);

private:
	std::shared_ptr<worldtree::Server> Server;
};
