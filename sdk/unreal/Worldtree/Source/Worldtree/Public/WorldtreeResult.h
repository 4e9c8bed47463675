#pragma once

#include "CoreMinimal.h"
#include "WorldtreeResult.generated.h"

/** What every node gives. JSON stays text, since Unreal's own parser would round numbers of 64 bits. */
USTRUCT(BlueprintType)
struct WORLDTREE_API FWorldtreeResult
{
	GENERATED_BODY()

	/** Empty on success, or the stable name of a refusal, such as wrong_password. */
	UPROPERTY(BlueprintReadOnly, Category = "Worldtree")
	FString Code;

	/** The cause of a refusal and its remedy, for people. */
	UPROPERTY(BlueprintReadOnly, Category = "Worldtree")
	FString Detail;

	UPROPERTY(BlueprintReadOnly, Category = "Worldtree")
	FString Json;
};

DECLARE_DYNAMIC_DELEGATE_OneParam(FWorldtreeCallback, const FWorldtreeResult&, Result);
